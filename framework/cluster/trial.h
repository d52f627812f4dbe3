#pragma once

#include <vector>

#include "framework/cluster/cluster_state.h"

namespace muster {

// A what-if on the cluster: pods are really added and removed, so that every filter and counter sees them.
// The destructor undoes it all, in time proportional to the changes. Trials nest like scopes. None may
// outlive its turn of the event loop, unless the framework suspends it, and nothing else may change the
// cluster meanwhile.
class Trial {
 public:
  explicit Trial(ClusterState& cluster) : cluster_(cluster) { cluster_.trials_.push_back(this); }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial();

  void AddPod(PodPtr pod, NodeId node);
  // `pod` must be one of cluster.pods(node).
  void RemovePod(const Pod& pod, NodeId node);

  size_t Checkpoint() const { return undo_.size(); }
  void RollBackTo(size_t checkpoint);

 private:
  friend class TrialSuspension;

  struct Undo {
    NodeId node;
    size_t position;
    uint64_t node_version;
    uint64_t version;
    PodPtr removed;  // Null if the change was an addition.
  };

  ClusterState& cluster_;
  std::vector<Undo> undo_;
};

}  // namespace muster
