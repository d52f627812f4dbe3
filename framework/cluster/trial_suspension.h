#pragma once

#include <vector>

#include "framework/cluster/trial.h"

namespace muster {

// Lets the open trials outlive a turn of the event loop. Between Suspend and Resume the cluster is the real
// one, and its pods may come and go. The trials never see that: they go on with the cluster that they began
// with. No Node object may change while this lives, and it must outlive the trials.
class TrialSuspension {
 public:
  explicit TrialSuspension(ClusterState& cluster) : cluster_(cluster) {}
  TrialSuspension(const TrialSuspension&) = delete;
  TrialSuspension& operator=(const TrialSuspension&) = delete;
  // Leaves the real cluster.
  ~TrialSuspension();

  void Suspend();
  void Resume();

  // Returns the nodes that have really changed since the first Suspend. Call it after a Resume.
  NodeSet ChangedNodes() const;

 private:
  using PodChange = ClusterState::PodChange;

  void Apply(const PodChange& change, bool forward);
  void ReturnToRealCluster();

  ClusterState& cluster_;
  std::vector<Trial*> trials_;
  std::vector<PodChange> of_trials_;  // The last change comes first.
  std::vector<PodChange> real_;
  // The real cluster's versions, while the trials run.
  NodeColumn<uint64_t> versions_;
  uint64_t version_ = 0;
  NodeColumn<uint64_t> first_versions_;
};

}  // namespace muster
