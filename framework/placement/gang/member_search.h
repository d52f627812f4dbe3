#pragma once

#include <span>
#include <vector>

#include "framework/placement/gang/attempt.h"
#include "framework/placement/gang/resource_sums.h"

namespace muster {

// Finds nodes for members that may go anywhere in one placement. It first places them greedily by score, the
// largest first. If that fails, and the capacity estimate does not rule out success, it tries other orders,
// then a packing by resources, and then backtracks.
class MemberSearch {
 public:
  MemberSearch(DraftPlan& draft, const Placement& placement, std::vector<PendingMember> pending,
               Minimums minimums, Attempt& closest);

  // Returns true if the minimums are met; with `extras`, all further members that fit are placed too. On
  // failure the draft is unchanged.
  bool Run(bool extras);

 private:
  // Places members in `order` until all minimums are met. On failure it rolls them back.
  bool Greedy(std::span<const PendingMember> order);
  // Makes one pass. True if it placed a member after another had missed, which may now fit too.
  template <typename Wanted>
  bool Sweep(std::span<const PendingMember> order, Wanted wanted);
  bool TryHarder();
  bool TryOtherOrders(std::span<const MemberKind> kinds, const CapacityEstimate& estimate);
  bool TryPacking(const ResourceSums& sums);
  // With pod affinity or a shared claim the first member decides the domain of the rest, so this tries it in
  // each domain.
  bool TryEachDomain(const MemberKind& kind, const CapacityEstimate::KindCapacity& capacity);

  DraftPlan& draft_;
  NodePicker::Area area_;
  const Seats* seats_;
  std::vector<PendingMember> pending_;
  Minimums minimums_;
  Attempt& closest_;
  std::vector<PendingMember> missed_;  // The members that the last greedy attempt left out.
};

}  // namespace muster
