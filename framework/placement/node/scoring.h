#pragma once

#include <span>

#include "framework/placement/node/node_ranking.h"
#include "framework/placement/node/prepared_pod.h"

namespace muster {

// Runs Score plugins for both the cached and the uncached path. It owns only scratch space.
class Scoring {
 public:
  // Adds the weighted result of one plain scorer to `totals`.
  void AddPlain(PreparedPod& pod, const PreparedPod::ScoreStage& stage, const NodeSet& nodes,
                NodeColumn<int64_t>& totals);
  // Returns Totals(), filled with the sum of all plain scorers and the pod's bonus. `nodes` are all that are
  // feasible.
  NodeColumn<int64_t>& SumPlain(PreparedPod& pod, const NodeSet& nodes);
  // Adds the weighted, normalised results of the other scorers to `top_nodes`, whose ids are `nodes`.
  void AddDeferred(PreparedPod& pod, const NodeSet& nodes, std::span<TopNode> top_nodes);

  // Returns the pod's ranks of `nodes`, valid until the next call of any method.
  const NodeColumn<int64_t>& Ranks(PreparedPod& pod, const NodeSet& nodes);

  // A scratch column for callers, sized for the cluster, with arbitrary content.
  NodeColumn<int64_t>& Totals(const ClusterState& cluster);

 private:
  NodeColumn<int64_t> raw_;
  NodeColumn<int64_t> totals_;
  std::vector<ScoreGroup> groups_;
};

// Returns the node with the best NodeScore. `nodes` must not be empty.
NodeId BestOf(const NodeSet& nodes, const NodeColumn<int64_t>& totals, const ClusterState& cluster);

}  // namespace muster
