#pragma once

#include <vector>

#include "framework/plugin/cycle_points.h"
#include "plugins/topology/hierarchy/domain_tree.h"

namespace muster::topology {

// Estimates how many of a group's unplaced members each domain can hold. Members of different sizes are
// measured in slots: one slot is a pod of the size that makes up most of the group.
struct DomainCapacity {
  struct Pending {
    MemberId member = 0;
    // The member's position in the sequence of slots. Small members share a slot with a neighbour.
    int64_t slot = 0;
  };

  // Counts only the nodes of `within`, unless that is null.
  DomainCapacity(PlacementSearch& search, const DomainTree& tree, const NodeSet* within);

  std::vector<Pending> pending;  // The unplaced members, by rank.
  int64_t slots = 0;
  Symbol measure;  // The resource by which sizes are compared.
  // The free slots of each node (0 outside the search) and of each leaf.
  NodeColumn<int64_t> node_room;
  std::vector<int64_t> leaf_room;
  // For each domain, an upper bound on the members that a trial can place there.
  std::vector<int64_t> fit;
};

}  // namespace muster::topology
