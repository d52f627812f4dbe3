#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "framework/cluster/mirror.h"
#include "framework/model/read_labels.h"
#include "framework/plugin/version_switch.h"

namespace muster::topology {

// TopologyPlacement's args. These are strings, not Symbols, as no scheduling thread exists yet.
struct TopologyArgs {
  // The `levels` arg, and then each entry of `poolLevels`; each has the widest label first.
  std::vector<std::vector<std::string>> hierarchies;
  std::string topology_name;
  std::string default_preferred;
  Duration preferred_wait{};
  bool pack_accelerators = true;
  std::vector<std::string> accelerators;  // If empty, accelerators are recognised by their names.
};

// The node label keys of a topology's levels, the widest first.
using Levels = std::vector<Symbol>;

// Whether each value of the label stands for one machine. Such a level counts only for a group that names it:
// other groups do better to fill small gaps on several hosts than a large one on a single host.
bool IsHostLevel(const Symbol& key);
// Appends the level, unless it is a host level or is there already.
void AddLevel(Levels& levels, std::string_view key);

// The topology hierarchies of a profile: those in its args, or else Kueue's; then the well-known ones.
class Hierarchies {
 public:
  struct KueueTopology {
    std::string uid;
    std::string name;
    Levels levels;
  };

  // Call only while the plugin is constructed.
  Hierarchies(const TopologyArgs& args, PluginHost& host, std::function<void()> on_change);

  // Sets `levels` to the node's hierarchy, if any, without host levels. The node may lack some labels.
  void Of(const Node& node, Levels& levels) const;
  // Adds the label of every level of every hierarchy.
  void AddLabelsTo(ReadLabels& read) const;
  // Why the Topology that the args name cannot be used; empty if all is well.
  std::string Problem() const;

 private:
  void OnTopologyChanged(const Mirror<KueueTopology>::Ptr& before, const Mirror<KueueTopology>::Ptr& after);

  std::string topology_name_;
  std::function<void()> on_change_;
  std::vector<Levels> configured_;
  std::vector<Levels> well_known_;
  std::map<std::string, Levels> kueue_levels_;
  Mirror<KueueTopology> topologies_;
  std::optional<VersionSwitch> watch_;
};

}  // namespace muster::topology
