#pragma once

#include <functional>
#include <map>
#include <string>

#include "framework/cluster/mirror.h"
#include "framework/plugin/gang.h"
#include "plugins/topology/hierarchy/hierarchies.h"

namespace muster::topology {

// KAI's Topology objects. Each gives its levels, and aliases for them, to the groups that name it.
class KaiTopologies {
 public:
  struct Topology {
    bool operator==(const Topology&) const = default;

    std::string uid;
    Levels levels;                         // Host levels are left out.
    std::map<std::string, Symbol> labels;  // The node label of each alias.
  };

  // Call only while the plugin is constructed.
  KaiTopologies(PluginHost& host, std::function<void()> on_change);

  // Returns null if the request names no Topology that exists.
  Mirror<Topology>::Ptr Of(const Closeness& request) const;
  // Returns the request's key, or the node label for which that is an alias.
  Symbol LabelOf(const Closeness& request) const;
  // Says why the Topology that the request names is missing; empty if it is there, or none is named.
  std::string WhyMissing(const Closeness& request) const;
  // Whether the objects may exist, but cannot be read for now.
  bool failing() const;

 private:
  Mirror<Topology> topologies_;
};

}  // namespace muster::topology
