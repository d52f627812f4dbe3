#pragma once

#include <vector>

#include "framework/cluster/cluster_state.h"

namespace muster {

// Measures how much of a pod's requests is free on nodes beyond the whole pods that they take. Of two domains
// that take equally many members, the one with more of this lacks less. Valid until the cluster changes.
class PartialRoom {
 public:
  PartialRoom(const ClusterState& cluster, const Pod& pod);

  // Returns the sum of the `count` largest parts of a pod, of which each node has at most one.
  double In(const NodeSet& nodes, int64_t count) const;

 private:
  double On(NodeId node) const;

  const ClusterState& cluster_;
  const Pod& pod_;
  std::vector<std::pair<const ResourceColumn*, double>> requests_;
};

}  // namespace muster
