#pragma once

#include <span>

#include "framework/cluster/headroom.h"
#include "framework/placement/unit_shape.h"

namespace muster {

// Says whether some nodes that have changed could help a waiting unit: to fit, to preempt or to reserve. It
// errs only toward yes. Sums of resources rule out most units; the filters run for the rest.
class OfferCheck {
 public:
  enum class Answer : uint8_t {
    kUseless,
    kTooLittle,  // A node may take one of the members, but not enough of them would fit.
    kOutdated,   // No node takes one, but for other reasons than the unit knows.
    kWorthTrying,
  };
  struct Waiter {
    const Unit& unit;
    const Profile& profile;
    const UnitShape& shape;
    std::span<const size_t> awaited_plugins;
    bool speaks_for_others = false;
  };
  struct Offer {
    NodeSet nodes;
    // A new node may let a gang reserve room, or tell it that it could never fit.
    bool has_new_node = false;
  };

  OfferCheck(ClusterState& cluster, const HoldLedger& holds)
      : cluster_(cluster), holds_(holds), headroom_(cluster) {}

  Answer Run(const Waiter& waiter, const Offer& offer);

 private:
  // Calls `visit` with each of `nodes` that has the resources for a pod of the kind, and for how many. Pods
  // below the priority `level` count as gone.
  template <typename Visit>
  void CountSlots(const Unit& unit, const UnitShape::Kind& kind, int32_t level, const NodeSet& nodes,
                  Visit visit);
  bool HasPromiseOn(const Waiter& waiter, const NodeSet& nodes) const;
  // Keeps the nodes around which, within the unit's bounds, enough of its members might fit.
  void KeepSufficient(const Waiter& waiter, int32_t level, NodeSet& nodes);
  bool MayHoldEnough(const Waiter& waiter, int32_t level, const NodeSet& area);
  Answer AskFilters(const Waiter& waiter, int32_t level, const NodeSet& nodes);

  ClusterState& cluster_;
  const HoldLedger& holds_;
  Headroom headroom_;
};

}  // namespace muster
