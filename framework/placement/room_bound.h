#pragma once

#include <optional>

#include <absl/functional/function_ref.h>

#include "framework/cluster/headroom.h"
#include "framework/placement/unit_shape.h"

namespace muster {

// Bounds how many of a unit's members could fit, by sums of resources and without a trial. On a full cluster
// few nodes have anything to count.
class RoomBound {
 public:
  struct Question {
    const Unit& unit;
    const Profile& profile;
    const UnitShape& shape;
    int32_t level = INT32_MIN;  // Pods below this priority count as gone, unless their queue shields them.
    bool without_placeholders = false;
  };

  RoomBound(const ClusterState& cluster, const HoldLedger& holds)
      : cluster_(cluster), holds_(holds), headroom_(cluster) {}

  // Returns those of `nodes` that have the resources for some member. Sets `but_for_holds` if one would.
  NodeSet WithRoom(const Question& question, const NodeSet& nodes, bool* but_for_holds = nullptr);
  // Keeps the nodes around which, within the unit's bounds, enough members might fit. So it does where
  // `is_enough` says so of such a bound, which is null for the whole cluster.
  void KeepSufficient(const Question& question, NodeSet& nodes,
                      absl::FunctionRef<bool(const NodeSet*)> is_enough);
  // Returns the nodes that have some of each resource that a kind of member needs, whatever is promised.
  NodeSet Open(const Question& question);
  // False proves that the unit fits nowhere.
  bool MayFit(const Question& question);

 private:
  // Calls `visit` with each of `nodes` that would have the resources for a pod of the kind if nothing were
  // promised, and with how many such pods it has them for.
  template <typename Visit>
  void CountSlots(const Question& question, const UnitShape::Kind& kind, const NodeSet& nodes, Visit visit);
  // Returns the one queue whose pods the question counts as gone; null if that holds for all.
  const Symbol* OnlyQueueOf(const Question& question);
  NodeSet OpenOf(const Question& question, const UnitShape::Kind& kind, NodeSet nodes);
  bool MayHoldEnough(const Question& question, const NodeSet& area);

  const ClusterState& cluster_;
  const HoldLedger& holds_;
  Headroom headroom_;
};

// Returns the first answer that a PlacementGeneratePlugin::BoundAround gives.
std::optional<NodeSet> BoundAround(const Unit& unit, const Profile& profile, NodeId node);

}  // namespace muster
