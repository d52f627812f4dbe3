#include "bench/replay/contestants.h"

namespace muster::replay {
namespace {

constexpr const char* kKubeScoring = "plugins: {multiPoint: {disabled: [{name: TopologyPlacement}]}}";
constexpr const char* kBinPacking = R"(
plugins: {multiPoint: {disabled: [{name: TopologyPlacement}, {name: NodeResourcesBalancedAllocation}]}}
pluginConfig:
- name: NodeResourcesFit
  args: {scoringStrategy: {type: MostAllocated, resources: [{name: nvidia.com/gpu, weight: 1}]}})";

}  // namespace

std::vector<Contestant> Contestants(const sim::TraceCluster& /*cluster*/) {
  return {{"kube-scoring", kKubeScoring}, {"bin-packing", kBinPacking}, {"muster", ""}};
}

std::vector<std::string> JudgeTargets(const std::map<std::string, sim::Figures>& /*by_name*/) { return {}; }

}  // namespace muster::replay
