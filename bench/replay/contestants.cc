#include "bench/replay/contestants.h"

#include <cmath>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

namespace muster::replay {
namespace {

constexpr const char* kKubeScoring = "plugins: {multiPoint: {disabled: [{name: TopologyPlacement}]}}";
constexpr const char* kBinPacking = R"(
plugins: {multiPoint: {disabled: [{name: TopologyPlacement}, {name: NodeResourcesBalancedAllocation}]}}
pluginConfig:
- name: NodeResourcesFit
  args: {scoringStrategy: {type: MostAllocated, resources: [{name: nvidia.com/gpu, weight: 1}]}})";

// What docs/topology.md recommends: the levels, and the narrowest as every gang's preference.
std::string CloseProfile(const sim::TraceCluster& cluster) {
  if (cluster.levels.empty()) return "";
  return absl::StrFormat(
      "pluginConfig:\n- name: TopologyPlacement\n  args: {levels: [%s], defaultPreferredTopology: %s}",
      absl::StrJoin(cluster.levels, ", "), cluster.levels.back());
}

std::string JudgeCloseness(const sim::Figures& ours, const std::string& name, const sim::Figures& peer) {
  // To a tenth of a percent, as they are shown.
  const auto permille = [](const sim::Figures& figures) {
    return std::lround(1000 * figures.allocation_while_jobs_wait);
  };
  const bool met = ours.racks_per_gang < peer.racks_per_gang && permille(ours) >= permille(peer);
  return absl::StrFormat(
      "%s: fewer racks per gang than %s (%.3f against %.3f), with no loss of allocation while "
      "jobs wait (%.1f%% against %.1f%%)",
      met ? "met" : "MISSED", name, ours.racks_per_gang, peer.racks_per_gang,
      100 * ours.allocation_while_jobs_wait, 100 * peer.allocation_while_jobs_wait);
}

}  // namespace

std::vector<Contestant> Contestants(const sim::TraceCluster& cluster) {
  return {{"kube-scoring", kKubeScoring}, {"bin-packing", kBinPacking}, {"muster", CloseProfile(cluster)}};
}

std::vector<std::string> JudgeTargets(const std::map<std::string, sim::Figures>& by_name) {
  std::vector<std::string> lines;
  for (const std::string peer : {"kube-scoring", "bin-packing"}) {
    if (by_name.contains("muster") && by_name.contains(peer))
      lines.push_back(JudgeCloseness(by_name.at("muster"), peer, by_name.at(peer)));
  }
  return lines;
}

}  // namespace muster::replay
