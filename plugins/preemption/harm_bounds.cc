#include "plugins/preemption/harm_bounds.h"

#include <algorithm>

#include <absl/container/inlined_vector.h>

#include "framework/cluster/headroom.h"
#include "framework/victims/pod_removal.h"

namespace muster::preemption {

void HarmBounds::SetPreemptor(int32_t priority, ResourceList needs) {
  known_.Grow(cluster_.slots());
  if (preemptor_ > 0 && priority == priority_ && needs == needs_) return;
  priority_ = priority;
  needs_ = std::move(needs);
  ++preemptor_;
}

const std::optional<NodeHarm>& HarmBounds::On(NodeId node) {
  Known& known = known_[node];
  if (known.preemptor != preemptor_ || known.node_version != cluster_.version(node))
    known = {preemptor_, cluster_.version(node), WorkOut(node)};
  return known.harm;
}

std::optional<NodeHarm> HarmBounds::WorkOut(NodeId node) const {
  for (const PodPtr& pod : cluster_.pods(node)) PrefetchPod(*pod);
  const VictimPolicy policy{.priority = priority_};
  absl::InlinedVector<const Pod*, 16> cheapest_first;
  for (const PodPtr& pod : cluster_.pods(node)) {
    if (policy.MayOutrank(*pod)) cheapest_first.push_back(pod.get());
  }
  if (cheapest_first.empty()) return std::nullopt;
  std::ranges::sort(cheapest_first, {},
                    [](const Pod* pod) { return std::pair(pod->spec.priority, AgeOf(*pod)); });

  // The victims reach at least as far as the shortest run of the cheapest pods that frees enough.
  size_t run = 1;
  int64_t pods = 1;
  for (const auto& [resource, amount] : needs_) {
    const int64_t lack = amount - cluster_.resources()[resource].Free(node);
    if (lack <= 0) continue;
    int64_t freed = 0;
    int64_t largest = 1;
    for (size_t i = 0; i < cheapest_first.size(); ++i) {
      const int64_t taken = TakenOf(*cheapest_first[i], resource);
      largest = std::max(largest, taken);
      if (freed >= lack) continue;
      freed += taken;
      run = std::max(run, i + 1);
    }
    if (freed < lack) return std::nullopt;
    pods = std::max(pods, (lack + largest - 1) / largest);
  }
  const Pod& top = *cheapest_first[run - 1];
  return NodeHarm{.top_priority = top.spec.priority,
                  .priority_sum = NodeHarm::WeightOf(top.spec.priority) +
                                  ((pods - 1) * NodeHarm::WeightOf(cheapest_first[0]->spec.priority)),
                  .pods = pods,
                  .age_of_top = AgeOf(top)};
}

}  // namespace muster::preemption
