#pragma once

#include <span>

#include "framework/placement/room_bound.h"

namespace muster {

// Says whether some nodes that have changed could help a waiting unit: to fit or to preempt. It
// errs only toward yes. Sums of resources rule out most units; the filters run for the rest.
class OfferCheck {
 public:
  enum class Answer : uint8_t {
    kNoRoom,  // The nodes are too full, whichever holds give way.
    kUseless,
    kTooLittle,  // The unit would do no better, though its message might change.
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
    // A node is new, or has other resources or taints.
    bool has_remade_node = false;
  };

  OfferCheck(ClusterState& cluster, const HoldLedger& holds)
      : cluster_(cluster), holds_(holds), bound_(cluster, holds) {}

  Answer Run(const Waiter& waiter, const Offer& offer);

 private:
  bool HasPromiseOn(const Unit& unit, const NodeSet& nodes) const;
  Answer AskFilters(const Waiter& waiter, int32_t level, const NodeSet& nodes);

  ClusterState& cluster_;
  const HoldLedger& holds_;
  RoomBound bound_;
};

}  // namespace muster
