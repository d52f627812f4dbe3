#include "plugins/topology/packing/demand.h"

#include <algorithm>

#include "plugins/topology/packing/stranding.h"

namespace muster::topology {

Demand::Demand(const Pod& pod, const Accelerators& accelerators) {
  for (const ResourceAmount& each : pod.spec.requests.amounts) {
    if (accelerators.Counts(each.name)) resources_.push_back(each);
  }
  if (const DeviceCounter* devices = accelerators.devices()) claims_ = devices->DemandOf(pod);
}

void Demand::Sign(ShapeKey& key) const {
  key.Add(resources_.size(), claims_ != nullptr);
  for (const ResourceAmount& each : resources_) key.Add(each);
  if (claims_) claims_->Sign(key);
}

bool Demand::FindsResourcesOn(const ClusterState& cluster, NodeId node) const {
  return std::ranges::all_of(resources_, [&](const ResourceAmount& each) {
    return cluster.resources()[each.name].Free(node) >= each.amount;
  });
}

DeviceAsk Demand::On(NodeId node, Units units, bool if_idle) const {
  double milli = 0;
  for (const auto& [resource, unit] : units) {
    const auto* const asked = std::ranges::find(resources_, resource, &ResourceAmount::name);
    if (asked != resources_.end()) milli += unit * static_cast<double>(asked->amount);
  }
  if (milli == 0) return claims_ ? claims_->On(node, if_idle) : DeviceAsk();
  const auto total = static_cast<int32_t>(std::clamp<double>(milli, 1, kMaxMilliOnNode));
  const auto devices = static_cast<int32_t>((total + kMilliPerDevice - 1) / kMilliPerDevice);
  return {.devices = devices, .milli = total / devices};
}

}  // namespace muster::topology
