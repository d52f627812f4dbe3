#pragma once

#include <optional>
#include <span>
#include <vector>

#include "framework/model/node.h"
#include "framework/plugin/gang.h"
#include "plugins/topology/hierarchy/hierarchies.h"
#include "plugins/topology/hierarchy/hyper_nodes.h"

namespace muster::topology {

// The topology levels that a group requests.
struct Requests {
  bool operator==(const Requests&) const = default;

  std::vector<Closeness> required;
  std::vector<Closeness> preferred;
  std::vector<Closeness> sliced;  // The levels that all its slices require, widest first.

  // Network sets one of these two if the requests refer to another hierarchy than the profile's.
  std::optional<Levels> levels;
  bool by_hyper_nodes = false;
};

// One of the nested domains that a node is in, and which of a group's requests it meets.
struct PathStep {
  Symbol key;  // The level's label. Empty for a whole hierarchy, as a tier above its widest level.
  Symbol value;
  std::optional<int64_t> tier;  // Set for a HyperNode.
  bool bound = false;           // The group must stay inside this domain.
  bool preferred = false;
  // The index of the widest entry of Requests::sliced that this is a domain of.
  std::optional<uint8_t> layer;
};

// Sets `path` to the node's domains, widest first: its `hyper_nodes` or else those of `levels`, plus any
// other requested keys. Returns false if the node is in no domain of a level that the group requires.
bool PathOf(const Node& node, const Levels& levels, std::span<const HyperNodes::Step> hyper_nodes,
            const Requests& requests, std::vector<PathStep>& path);

}  // namespace muster::topology
