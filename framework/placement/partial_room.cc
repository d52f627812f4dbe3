#include "framework/placement/partial_room.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace muster {

PartialRoom::PartialRoom(const ClusterState& cluster, const Pod& pod) : cluster_(cluster), pod_(pod) {
  for (const auto& [name, amount] : pod.spec.requests.amounts) {
    // Accelerators run out first, which ends the look at most nodes of a full cluster.
    if (amount > 0)
      requests_.emplace(IsExtendedResource(name) ? requests_.begin() : requests_.end(),
                        &cluster.resources()[name], static_cast<double>(amount));
  }
}

double PartialRoom::On(NodeId node) const {
  double pods = INFINITY;
  for (const auto& [column, amount] : requests_) {
    if (column->Free(node) <= 0) return 0;
    pods = std::min(pods, static_cast<double>(column->Free(node)) / amount);
  }
  const double whole = std::floor(pods);
  const bool could_take_another = std::ranges::all_of(requests_, [&](const auto& request) {
    return static_cast<double>(request.first->allocatable[node]) >= (whole + 1) * request.second;
  });
  const bool is_closed =
      cluster_.cordoned().Test(node) ||
      (cluster_.hard_tainted().Test(node) && !AdmitsPod(cluster_.node(node).taints, pod_.spec.tolerations));
  return requests_.empty() || !could_take_another || is_closed ? 0 : pods - whole;
}

double PartialRoom::In(const NodeSet& nodes, int64_t count) const {
  std::vector<double> parts;
  nodes.ForEach([&](NodeId node) {
    if (const double part = On(node); part > 0) parts.push_back(part);
  });
  const auto end = parts.begin() + std::clamp<int64_t>(count, 0, std::ssize(parts));
  std::ranges::partial_sort(parts, end, std::greater<>());
  return std::accumulate(parts.begin(), end, 0.0);
}

}  // namespace muster
