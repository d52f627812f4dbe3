#include "framework/config/upstream_plugins.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/check.h"

namespace muster {
namespace {

using PluginNote = std::pair<std::string_view, std::string_view>;

constexpr auto kDefaultArgs = std::to_array<PluginNote>({
    {"DefaultPreemption", "{minCandidateNodesPercentage: 10, minCandidateNodesAbsolute: 100}"},
    {"DynamicResources", "{filterTimeout: 10s}"},
    {"InterPodAffinity", "{hardPodAffinityWeight: 1, ignorePreferredTermsOfExistingPods: false}"},
    {"NodeAffinity", "{}"},
    {"NodeResourcesBalancedAllocation", "{resources: [{name: cpu, weight: 1}, {name: memory, weight: 1}]}"},
    {kResourceFitPlugin,
     "scoringStrategy: {type: LeastAllocated, resources: [{name: cpu, weight: 1}, {name: memory, weight: "
     "1}]}"},
    {"PodTopologySpread", "{defaultingType: System}"},
    {"VolumeBinding", "{bindTimeoutSeconds: 600}"},
});

constexpr std::string_view kGangs = "GangScheduling, which is on by default";
constexpr std::string_view kTopology = "TopologyPlacement, which is on by default";

constexpr auto kReplacements = std::to_array<PluginNote>({
    {"Coscheduling", kGangs},
    {"TopologyPlacementGenerator", kTopology},
    {"PodGroupPodsCount", kTopology},
    {"SelectorSpread", "PodTopologySpread, which is on by default"},
    {"NodeResourcesLeastAllocated", "NodeResourcesFit, with scoringStrategy.type LeastAllocated"},
    {"NodeResourcesMostAllocated", "NodeResourcesFit, with scoringStrategy.type MostAllocated"},
    {"RequestedToCapacityRatio", "NodeResourcesFit, with scoringStrategy.type RequestedToCapacityRatio"},
});

template <typename Notes>
std::string_view NoteOn(const Notes& notes, std::string_view plugin) {
  const auto found = std::ranges::find(notes, plugin, &PluginNote::first);
  return found == notes.end() ? "" : found->second;
}

}  // namespace

document::ValuePtr DefaultArgsOf(std::string_view plugin) {
  const std::string_view yaml = NoteOn(kDefaultArgs, plugin);
  if (yaml.empty()) return nullptr;
  const absl::StatusOr<document::ValuePtr> args = document::ParseTree(yaml, "defaults");
  Check(args.ok(), "the default args are YAML");
  return *args;
}

std::string_view ReplacementFor(std::string_view plugin) { return NoteOn(kReplacements, plugin); }

}  // namespace muster
