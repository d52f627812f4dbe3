#pragma once

#include <optional>
#include <string>
#include <vector>

#include "framework/cluster/node_set.h"
#include "framework/model/symbol.h"
#include "framework/plugin/verdict.h"

namespace muster {

// Why nodes do not take a pod. A node's causes all come from the first plugin that rejects it.
struct Diagnosis {
  struct Cause {
    Verdict verdict;
    Symbol resource;  // The resource that the nodes lack, if that is the cause.
    NodeSet nodes;
    // The filter's index into the profile's plugins; nothing for another cause.
    std::optional<size_t> plugin;
  };

  // Returns upstream's message: "0/3 nodes are available: 1 Too many pods, 2 Insufficient cpu."
  std::string Summary() const;
  // Returns the resources that the most promising nodes lack, sorted; empty if something else rejects them.
  std::vector<Symbol> ScarceResources() const;

  size_t node_count = 0;
  // Whether some node does take the pod.
  bool fits = false;
  // Whether a filter rejected some node only because its search reached a work limit.
  bool gave_up = false;
  // Whether the unit is over its quota. No node was looked at then.
  bool over_quota = false;
  // PreFilter's message, if it rejected the pod for all nodes. There are no causes then.
  std::string pre_filter_rejection;
  std::vector<Cause> causes;
  // The nodes where evicting pods might help.
  NodeSet resolvable;
  // The plugins that rejected nodes, as indexes into the profile's plugins.
  std::vector<size_t> rejecting_plugins;
};

}  // namespace muster
