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
    Symbol resource;  // Set if the cause is a lack of it.
    NodeSet nodes;
    // The filter's index into the profile's plugins; nothing for another cause.
    std::optional<size_t> plugin;
  };

  // Upstream's "0/3 nodes are available: 1 Too many pods, 2 Insufficient cpu."
  std::string Summary() const;
  // The resources that the most promising nodes lack, sorted; empty if those are kept out by something else.
  std::vector<Symbol> ScarceResources() const;

  size_t node_count = 0;
  // Some node does take it.
  bool fits = false;
  // Set, with no causes, if PreFilter turned the pod down for all nodes.
  std::string pre_filter_rejection;
  std::vector<Cause> causes;
  // The nodes where evicting pods might help.
  NodeSet resolvable;
  // Indexes into the profile's plugins.
  std::vector<size_t> rejecting_plugins;
};

}  // namespace muster
