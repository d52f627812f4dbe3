#include "plugins/queues/status/queue_status.h"

#include <algorithm>
#include <limits>

#include "framework/plugin/accelerators.h"
#include "plugins/queues/accounts/membership.h"
#include "plugins/queues/definitions/resource_names.h"

namespace muster::queues {
namespace {

std::vector<Dimension> DimensionsToShow(const Account& queue) {
  std::vector<Dimension> shown;
  shown.reserve(queue.quotas.size() + queue.tallies.size());
  for (const Quota& quota : queue.quotas) shown.push_back(quota.of);
  for (const Tally& tally : queue.tallies) {
    if ((tally.counted > 0 || tally.waiting > 0) && queue.FindQuota(tally.of) == nullptr)
      shown.push_back(tally.of);
  }
  std::ranges::sort(shown, {}, [](const Dimension& each) {
    return std::tuple(!IsDevice(each.resource), std::string_view(each.resource.text()), each.pool);
  });
  return shown;
}

}  // namespace

QueueStatus StatusOf(const Account& queue, const QueueTree& tree, FairShares& shares) {
  QueueStatus status{.key = queue.key, .parent = queue.parent->key};
  const Account* listing = &queue;
  while (queue.namespaces && listing->spec->namespaces.empty()) listing = listing->parent;
  for (const Symbol& ns : listing->spec->namespaces) {
    if (status.ns.empty() && ns != AnyNamespace()) status.ns = ns;
  }
  if (!queue.problem.empty() || queue.subqueues.empty()) status.problem = WhyClosed(queue);
  for (const Dimension& dimension : DimensionsToShow(queue)) {
    const auto whole = [&](int64_t amount) {
      return amount == kUnlimited
                 ? std::numeric_limits<double>::infinity()
                 : static_cast<double>(amount) / static_cast<double>(UnitsPerWhole(dimension.resource));
    };
    const Tally& tally = queue.Read(dimension);
    const Quota* quota = queue.FindQuota(dimension);
    status.resources.push_back(
        {.name = dimension.resource.text(),
         .pool = dimension.pool == kWholeCluster ? "" : tree.args().pools[dimension.pool].name,
         .allocated = whole(tally.allocated),
         .held = whole(tally.counted - tally.allocated),
         .waiting = whole(Saturated(tally.waiting)),
         .guaranteed = quota != nullptr ? whole(quota->guarantee) : 0,
         .fair_share = whole(shares.Of(queue, dimension).with_past),
         .limit = quota != nullptr && quota->limit != kUnlimited ? std::optional(whole(quota->limit))
                                                                 : std::nullopt});
  }
  return status;
}

}  // namespace muster::queues
