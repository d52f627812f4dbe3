#pragma once

#include <optional>

#include "plugins/queues/accounts/demand.h"
#include "plugins/queues/fairness/fair_shares.h"

namespace muster::queues {

// Room that a queue may take back from those outside it.
struct Entitlement {
  const Account* queue = nullptr;
  bool by_fair_share = false;  // It goes beyond the guarantee.
};

// A quota that is too small for some amounts.
struct Shortage {
  const Account* queue = nullptr;
  Dimension of;
  int64_t wanted = 0;
  int64_t bound = 0;
  bool of_non_preemptible = false;  // The bound is the guarantee, and not the limit.
  bool has_other_pools = false;     // Part of the amount could go to nodes of other pools.
};

// What counts as a queue's use. Outside a decision, the room that is held includes the unit's own.
enum class Use : uint8_t { kAllocatedOrHeld, kAllocated, kNone };

// Says what a queue may do with some amounts, on a node in some pools.
class Rights {
 public:
  Rights(const QueueTree& tree, FairShares& shares) : tree_(tree), shares_(shares) {}

  // Returns how many times `each` fits under the limits of the queue and its ancestors, and the limit that
  // allows the fewest.
  static std::pair<int64_t, Shortage> RoomUnderLimits(const Account& queue, const Amounts& each,
                                                      PoolMask pools, Use use);
  // Returns why work that cannot be reclaimed may not take these amounts; nothing if it may.
  std::optional<Shortage> ShortageOfGuarantee(const Account& queue, const Amounts& amounts,
                                              PoolMask pools) const;

  bool Covers(const Entitlement& entitlement, const Amounts& amounts, PoolMask pools, Use use) const;
  // Returns the strongest that covers the amounts in one of the classes: the guarantee of the queue, then
  // that of an ancestor, then its fair share.
  std::optional<Entitlement> EntitlementOf(const Account& queue, const Amounts& amounts,
                                           std::span<const PoolMask> classes, Use use) const;

  // Whether the queue's jobs reclaim at all.
  bool Reclaims(const Account& queue) const { return UpTo(queue) != ReclaimUpTo::kNothing; }
  ReclaimUpTo UpTo(const Account& queue) const {
    return queue.is_valid() ? tree_.args().ReclaimOf(queue.spec->dialect) : ReclaimUpTo::kNothing;
  }
  // Whether the amounts include a device that the queue's dialect competes for. They are then judged by
  // those.
  bool TakesContestedDevices(const Account& queue, const Amounts& amounts) const;
  bool IsContestedDevice(const Account& queue, const Symbol& resource) const;

 private:
  bool IsWithinGuarantee(const Account& queue, const Amounts& amounts, PoolMask pools, Use use) const;
  bool IsWithinFairShare(const Account& queue, const Amounts& amounts, PoolMask pools, Use use) const;

  const QueueTree& tree_;
  FairShares& shares_;
};

}  // namespace muster::queues
