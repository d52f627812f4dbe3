#pragma once

#include <optional>
#include <span>
#include <vector>

#include "framework/plugin/cycle_points.h"
#include "plugins/topology/hierarchy/network.h"
#include "plugins/topology/packing/node_rooms.h"

namespace muster::topology {

// A score that keeps racks whole for gangs. A pod that must take an unused node takes one in the used rack
// with the fewest accelerators on such nodes, and breaks an empty rack last. "Rack" is the narrowest level.
// The methods are ScorePlugin's.
class RackScore {
 public:
  RackScore(NodeRooms& rooms, const Network& network) : rooms_(rooms), network_(network) {}

  Scope Sign(ShapeKey& key) const;
  void Domains(const NodeSet& nodes, NodeColumn<int64_t>& keys) const;
  void Score(const ClusterState& cluster, const NodeSet& nodes, NodeColumn<int64_t>& scores) const;
  static void Normalize(std::span<ScoreGroup> groups);

 private:
  struct Usage {
    int64_t used_nodes = 0;
    // The accelerators on nodes that have none in use.
    int64_t untouched = 0;
  };
  // It is updated from the journal, so pods without accelerators pay nothing.
  struct Tally {
    uint64_t generation = 0;
    std::optional<Journal::Position> seen;
    NodeColumn<Usage> nodes;
    std::vector<Usage> domains;
  };

  void UpdateTally(const ClusterState& cluster, const DomainTree& tree) const;

  NodeRooms& rooms_;
  const Network& network_;
  mutable Tally tally_;
};

}  // namespace muster::topology
