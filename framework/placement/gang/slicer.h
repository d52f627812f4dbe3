#pragma once

#include <optional>

#include "base/fiber.h"
#include "framework/cluster/trial_suspension.h"
#include "framework/placement/node/node_picker.h"

namespace muster {

// Cuts one long search into slices, between which the cluster is the real one; see TrialSuspension.
class Slicer {
 public:
  Slicer(ClusterState& cluster, NodePicker& picker, uint64_t steps_per_slice)
      : cluster_(cluster), picker_(picker), steps_per_slice_(steps_per_slice) {}

  // These two run one slice, and return whether the search has ended.
  bool Start(Task search);
  bool Resume();
  // Ends the search with all its budgets spent, so its result is of no use.
  void Abort();

  // The search calls this where it may pause. `steps` is work that the picker has not counted.
  void PauseIfDue(uint64_t steps);

  // Whether the search under way has paused at least once.
  bool has_paused() const { return suspension_.has_value(); }
  // The nodes that changed during the pauses of the search that ended last.
  const NodeSet& changed_nodes() const { return changed_nodes_; }

 private:
  uint64_t Work() const;
  bool AfterSlice();

  ClusterState& cluster_;
  NodePicker& picker_;
  uint64_t steps_per_slice_;
  Fiber fiber_;
  std::optional<TrialSuspension> suspension_;
  uint64_t uncounted_steps_ = 0;
  uint64_t slice_end_ = 0;
  bool aborting_ = false;
  NodeSet changed_nodes_;
};

}  // namespace muster
