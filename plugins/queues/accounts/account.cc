#include "plugins/queues/accounts/account.h"

#include <algorithm>

namespace muster::queues {

Tally& Account::TallyOf(const Dimension& dimension) {
  const auto found = std::ranges::find(tallies, dimension, &Tally::of);
  return found != tallies.end() ? *found : tallies.emplace_back(Tally{dimension});
}

const Tally& Account::Read(const Dimension& dimension) const {
  static const Tally kNothing;
  const auto found = std::ranges::find(tallies, dimension, &Tally::of);
  return found != tallies.end() ? *found : kNothing;
}

const Quota* Account::FindQuota(const Dimension& dimension) const {
  const auto found = std::ranges::find(quotas, dimension, &Quota::of);
  return found != quotas.end() ? &*found : nullptr;
}

int64_t Account::OwnGuaranteeOf(const Dimension& dimension) const {
  const Quota* quota = FindQuota(dimension);
  return quota == nullptr || quota->inherited ? 0 : quota->guarantee;
}

bool Account::IsWithin(const Account& ancestor) const {
  const Account* account = this;
  while (account != nullptr && account != &ancestor) account = account->parent;
  return account != nullptr;
}

}  // namespace muster::queues
