#pragma once

#include <memory>
#include <span>
#include <utility>

#include <absl/container/inlined_vector.h>

#include "framework/plugin/accelerators.h"

namespace muster::topology {

// See Accelerators::UnitsOn.
using Units = std::span<const std::pair<Symbol, double>>;

// What a pod may want of accelerators. How much of a device that is depends on the node.
class Demand {
 public:
  Demand(const Pod& pod, const Accelerators& accelerators);

  bool empty() const { return resources_.empty() && !claims_; }
  void Sign(ShapeKey& key) const;
  // See ClaimDemand::On. `units` are the node's.
  DeviceAsk On(NodeId node, Units units, bool if_idle) const;
  // Whether the node has the extended resources free.
  bool FindsResourcesOn(const ClusterState& cluster, NodeId node) const;

 private:
  absl::InlinedVector<ResourceAmount, 2> resources_;
  std::shared_ptr<const ClaimDemand> claims_;
};

}  // namespace muster::topology
