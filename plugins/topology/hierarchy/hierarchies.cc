#include "plugins/topology/hierarchy/hierarchies.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/topology.pb.h"
#include "proto/unavailable.h"

namespace muster::topology {
namespace {

Levels Prefixed(std::string_view prefix, std::initializer_list<std::string_view> names) {
  Levels levels;
  for (const std::string_view name : names) AddLevel(levels, Cat(prefix, name));
  return levels;
}

std::vector<Levels> WellKnownHierarchies() {
  return {
      Prefixed("cloud.google.com/gce-topology-", {"block", "subblock"}),
      Prefixed("topology.k8s.aws/network-node-layer-", {"1", "2", "3", "4"}),
      Prefixed("oci.oraclecloud.com/rdma.", {"hpc_island_id", "network_block_id", "local_block_id"}),
      Prefixed("fabric.topograph.run/tier-", {"4", "3", "2", "1", "0"}),
      Prefixed("network.topology.nvidia.com/", {"core", "spine", "leaf"}),
      // An NVLink clique need not nest inside a switch, so it is a level only where no switch is known.
      Prefixed("nvidia.com/gpu.", {"clique"}),
  };
}

// Returns the first hierarchy of which the node has the most labels; null if it has none.
const Levels* BestMatch(const std::vector<Levels>& hierarchies, const Node& node) {
  const Levels* best = nullptr;
  ptrdiff_t most = 0;
  for (const Levels& levels : hierarchies) {
    const ptrdiff_t count =
        std::ranges::count_if(levels, [&](const Symbol& key) { return node.labels.Find(key) != nullptr; });
    if (count <= most) continue;
    best = &levels;
    most = count;
  }
  return best;
}

Hierarchies::KueueTopology TopologyFromWire(const k8s::KueueTopology& wire) {
  Hierarchies::KueueTopology topology{wire.metadata().uid(), wire.metadata().name()};
  for (const auto& level : wire.spec().levels()) AddLevel(topology.levels, level.node_label());
  return topology;
}

}  // namespace

bool IsHostLevel(const Symbol& key) {
  return key.text() == "kubernetes.io/hostname" || key.text() == "cloud.google.com/gce-topology-host";
}

void AddLevel(Levels& levels, std::string_view key) {
  if (Symbol level(key); !IsHostLevel(level) && std::ranges::count(levels, level) == 0)
    levels.push_back(std::move(level));
}

Hierarchies::Hierarchies(const TopologyArgs& args, PluginHost& host, std::function<void()> on_change)
    : topology_name_(args.topology_name),
      on_change_(std::move(on_change)),
      well_known_(WellKnownHierarchies()),
      topologies_(TopologyFromWire,
                  [this](const auto& before, const auto& after) { OnTopologyChanged(before, after); }) {
  for (const std::vector<std::string>& keys : args.hierarchies) {
    Levels& levels = configured_.emplace_back();
    for (const std::string& key : keys) AddLevel(levels, key);
  }
  if (!configured_.empty()) return;
  watch_.emplace(host, kKueueTopologyVersions, [this](const WatchEvent& event) {
    const std::string problem = Problem();
    topologies_.Apply(event);
    if (Problem() != problem) on_change_();
  });
}

void Hierarchies::Of(const Node& node, Levels& levels) const {
  levels.clear();
  if (const Levels* configured = BestMatch(configured_, node)) {
    levels = *configured;
  } else if (const Levels* known = BestMatch(well_known_, node)) {
    // The depth of a well-known hierarchy varies from node to node.
    std::ranges::copy_if(*known, std::back_inserter(levels),
                         [&](const Symbol& key) { return node.labels.Find(key) != nullptr; });
  }
}

void Hierarchies::AddLabelsTo(ReadLabels& read) const {
  for (const auto* hierarchies : {&configured_, &well_known_}) {
    for (const Symbol& key : std::views::join(*hierarchies)) read.Add(key);
  }
}

std::string Hierarchies::Problem() const {
  if (topology_name_.empty() && unavailable::IsFailing(topologies_.unavailable()))
    return Cat("Kueue's Topologies cannot be read: ", topologies_.unavailable());
  if (topology_name_.empty() || kueue_levels_.contains(topology_name_)) return "";
  const std::string& why = topologies_.unavailable();
  return Cat("Topology ", Quoted(topology_name_), ", which the scheduler's profile names, ",
             why.empty() ? "does not exist" : Cat("cannot be read: ", why));
}

void Hierarchies::OnTopologyChanged(const Mirror<KueueTopology>::Ptr& before,
                                    const Mirror<KueueTopology>::Ptr& after) {
  const std::string& name = (after ? after : before)->name;
  if (!topology_name_.empty() && name != topology_name_) return;
  if (before && after && before->levels == after->levels) return;
  if (after) {
    kueue_levels_[name] = after->levels;
  } else {
    kueue_levels_.erase(name);
  }
  configured_.clear();
  for (const auto& [each, levels] : kueue_levels_) configured_.push_back(levels);
  on_change_();
}

}  // namespace muster::topology
