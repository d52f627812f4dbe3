#include "framework/cycle/member_order.h"

#include <algorithm>
#include <tuple>

#include <absl/container/flat_hash_map.h>

namespace muster {

std::vector<PodPtr> LargestFirst(std::vector<PodPtr> members) {
  const auto size = [](const PodPtr& pod) {
    const ResourceList& amounts = pod->spec.requests.amounts;
    int64_t devices = 0;
    for (const auto& [name, amount] : amounts) {
      if (IsExtendedResource(name)) devices = std::max(devices, amount);
    }
    return std::tuple(pod->spec.priority, devices, AmountOf(amounts, CpuResource()),
                      AmountOf(amounts, MemoryResource()));
  };
  const auto like_first = [&](const PodPtr& pod) {
    return pod->spec.priority == members[0]->spec.priority && pod->spec.requests == members[0]->spec.requests;
  };
  if (!std::ranges::all_of(members, like_first)) {
    std::ranges::sort(members, [&](const PodPtr& a, const PodPtr& b) {
      const auto order = size(a) <=> size(b);
      return std::is_eq(order) ? a->name < b->name : std::is_gt(order);
    });
  }
  return members;
}

std::vector<PodPtr> MissedFirst(const Attempt& attempt) {
  std::vector<PodPtr> ordered = attempt.unplaced;
  for (const Assignment& assignment : attempt.plan) ordered.push_back(assignment.pod);
  return ordered;
}

std::vector<PodPtr> FewestNodesFirst(std::span<const PodPtr> members, const Profile& profile,
                                     const ClusterState& cluster, NodePicker& picker) {
  absl::flat_hash_map<std::string, size_t> counted;
  std::vector<std::pair<size_t, size_t>> ranks;
  for (const PodPtr& pod : members) {
    PreparedPod prepared(*pod, profile, cluster);
    const auto [entry, is_new] = counted.try_emplace(std::string(prepared.filter_key()));
    if (is_new || !prepared.filters_shareable()) entry->second = picker.Feasible(prepared, true).Count();
    ranks.emplace_back(entry->second, ranks.size());
  }
  std::ranges::sort(ranks);
  std::vector<PodPtr> ordered;
  ordered.reserve(members.size());
  for (const auto& [count, position] : ranks) ordered.push_back(members[position]);
  return ordered;
}

}  // namespace muster
