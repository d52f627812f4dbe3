#include "framework/holds/stage_room.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/numeric/int128.h>

#include "framework/model/requests.h"

namespace muster {

std::vector<StagedPod> ExcessOfLaterStages(std::span<const StagedPod> pods) {
  std::vector<StagedPod> excess;
  if (pods.empty() || pods.back().stages.first == 0) return excess;
  const size_t stages = pods.back().stages.first + 1U;
  // What the gang requests in each stage, by node and resource.
  absl::flat_hash_map<std::pair<Symbol, Symbol>, std::vector<absl::int128>> usage;
  for (const StagedPod& each : pods) {
    ResourceList added = each.pod->spec.requests.amounts;
    for (auto& [resource, amount] : added) {
      std::vector<absl::int128>& by_stage = usage.try_emplace({each.node, resource}, stages).first->second;
      const absl::int128 peak = std::ranges::max(by_stage);
      for (size_t stage = each.stages.first; stage < stages && stage <= each.stages.last; ++stage)
        by_stage[stage] += amount;
      amount = static_cast<int64_t>(std::ranges::max(by_stage) - peak);
    }
    if (each.stages.first == 0) continue;
    auto reduced = std::make_shared<Pod>(*each.pod);
    SetRequests(*reduced, std::move(added));
    excess.push_back({std::move(reduced), each.node, each.stages});
  }
  return excess;
}

}  // namespace muster
