#include "plugins/queues/enforcement/rights.h"

#include <algorithm>

#include "plugins/queues/definitions/resource_names.h"

namespace muster::queues {
namespace {

int64_t TakenIn(const Account& queue, const Dimension& dimension, Use use) {
  if (use == Use::kNone) return 0;
  const Tally& tally = queue.Read(dimension);
  return use == Use::kAllocatedOrHeld ? tally.taken() : Saturated(tally.used);
}

bool Guarantees(const Quota& quota, const Symbol& resource, PoolMask pools) {
  return quota.of.resource == resource && quota.of.AppliesTo(pools) && !quota.inherited &&
         quota.stated_guarantee > 0;
}

// Whether both names may count the same accelerators: one is `gpu` or a device class.
bool AreSynonyms(const Symbol& a, const Symbol& b) {
  const auto is_general = [](const Symbol& name) { return name == GpuResource() || ClassOf(name); };
  const auto is_accelerator = [](const Symbol& name) {
    return IsDevice(name) && !NamesNoAccelerator(name.text());
  };
  return is_accelerator(a) && is_accelerator(b) && (is_general(a) || is_general(b));
}

// Queues may state their guarantees of the same devices under different names.
bool IsGuaranteedByAnotherName(const Account& queue, const Symbol& resource, const Amounts& amounts,
                               PoolMask pools) {
  return std::ranges::any_of(queue.quotas, [&](const Quota& quota) {
    const Symbol& other = quota.of.resource;
    return Guarantees(quota, other, pools) && AmountIn(amounts, other) > 0 && AreSynonyms(resource, other);
  });
}

}  // namespace

std::pair<int64_t, Shortage> Rights::RoomUnderLimits(const Account& queue, const Amounts& each,
                                                     PoolMask pools, Use use) {
  std::pair<int64_t, Shortage> least{kUnlimited, {}};
  for (const Account* account = &queue; account->is_bounded; account = account->parent) {
    for (const Quota& quota : account->quotas) {
      const int64_t wanted =
          quota.limit != kUnlimited && quota.of.AppliesTo(pools) ? AmountIn(each, quota.of.resource) : 0;
      if (wanted == 0) continue;
      const int64_t room = std::max<int64_t>(quota.limit - TakenIn(*account, quota.of, use), 0) / wanted;
      if (room < least.first) least = {room, {account, quota.of, wanted, quota.limit}};
    }
  }
  return least;
}

bool Rights::IsContestedDevice(const Account& queue, const Symbol& resource) const {
  return queue.spec && IsDevice(resource) && tree_.IsGoverned(queue.spec->dialect, resource);
}

bool Rights::TakesContestedDevices(const Account& queue, const Amounts& amounts) const {
  return std::ranges::any_of(amounts,
                             [&](const ResourceAmount& each) { return IsContestedDevice(queue, each.name); });
}

std::optional<Shortage> Rights::ShortageOfGuarantee(const Account& queue, const Amounts& amounts,
                                                    PoolMask pools) const {
  // Where nothing is reclaimed, the mark costs nobody anything.
  if (!Reclaims(queue)) return std::nullopt;
  std::optional<Shortage> unguaranteed;
  bool is_guaranteed_any = false;
  for (const auto& [resource, amount] : amounts) {
    bool is_guaranteed = false;
    for (const Quota& quota : queue.quotas) {
      if (!Guarantees(quota, resource, pools)) continue;
      is_guaranteed = true;
      // The guarantee is not scaled here, or no autoscaler would be asked to grow a cluster that has shrunk.
      if (queue.Read(quota.of).non_preemptible + amount > quota.stated_guarantee)
        return Shortage{&queue, quota.of, amount, quota.stated_guarantee, true};
    }
    is_guaranteed_any = is_guaranteed_any || is_guaranteed;
    if (is_guaranteed || !tree_.IsGoverned(queue.spec->dialect, resource) ||
        IsGuaranteedByAnotherName(queue, resource, amounts, pools))
      continue;
    unguaranteed = Shortage{&queue, {resource}, amount, 0, true};
    if (IsDevice(resource)) return unguaranteed;
  }
  return is_guaranteed_any ? std::nullopt : unguaranteed;
}

bool Rights::IsWithinGuarantee(const Account& queue, const Amounts& amounts, PoolMask pools, Use use) const {
  bool is_guaranteed_any = false;
  for (const auto& [resource, amount] : amounts) {
    bool is_guaranteed = false;
    for (const Quota& quota : queue.quotas) {
      if (!Guarantees(quota, resource, pools)) continue;
      if (TakenIn(queue, quota.of, use) + amount > quota.guarantee) return false;
      is_guaranteed = true;
    }
    if (!is_guaranteed && IsContestedDevice(queue, resource) &&
        !IsGuaranteedByAnotherName(queue, resource, amounts, pools))
      return false;
    is_guaranteed_any = is_guaranteed_any || is_guaranteed;
  }
  return is_guaranteed_any;
}

bool Rights::IsWithinFairShare(const Account& queue, const Amounts& amounts, PoolMask pools, Use use) const {
  const bool by_devices = TakesContestedDevices(queue, amounts);
  const auto fits = [&](const Dimension& dimension, int64_t amount) {
    const FairShares::Share share = shares_.Of(queue, dimension);
    return TakenIn(queue, dimension, use) + amount <=
           std::max(std::min(share.with_past, share.without_past), queue.OwnGuaranteeOf(dimension));
  };
  bool is_judged = false;
  for (const auto& [resource, amount] : amounts) {
    if (by_devices ? !IsContestedDevice(queue, resource)
                   : resource != CpuResource() && resource != MemoryResource())
      continue;
    is_judged = true;
    if (!fits({resource}, amount)) return false;
    for (PoolMask left = pools; left != 0; left &= left - 1) {
      const Dimension in_pool{resource, std::countr_zero(left)};
      if (tree_.IsNamed(in_pool) && !fits(in_pool, amount)) return false;
    }
  }
  return is_judged;
}

bool Rights::Covers(const Entitlement& entitlement, const Amounts& amounts, PoolMask pools, Use use) const {
  return entitlement.by_fair_share ? IsWithinFairShare(*entitlement.queue, amounts, pools, use)
                                   : IsWithinGuarantee(*entitlement.queue, amounts, pools, use);
}

std::optional<Entitlement> Rights::EntitlementOf(const Account& queue, const Amounts& amounts,
                                                 std::span<const PoolMask> classes, Use use) const {
  if (!queue.is_valid() || !queue.has_rivals) return std::nullopt;
  const auto covers = [&](const Entitlement& entitlement) {
    return std::ranges::any_of(classes,
                               [&](PoolMask pools) { return Covers(entitlement, amounts, pools, use); });
  };
  for (const Account* account = &queue; account->has_rivals; account = account->parent) {
    if (!account->quotas.empty() && covers({account})) return Entitlement{account};
  }
  const Entitlement by_share{&queue, true};
  return UpTo(queue) == ReclaimUpTo::kFairShare && covers(by_share) ? std::optional(by_share) : std::nullopt;
}

}  // namespace muster::queues
