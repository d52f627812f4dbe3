#include "framework/cluster/trial_suspension.h"

#include <ranges>
#include <utility>

namespace muster {

TrialSuspension::~TrialSuspension() { ReturnToRealCluster(); }

void TrialSuspension::Suspend() {
  trials_ = std::exchange(cluster_.trials_, {});
  for (const Trial* trial : std::views::reverse(trials_)) {
    for (const Trial::Undo& undo : std::views::reverse(trial->undo_)) {
      const bool added = undo.removed == nullptr;
      Apply(of_trials_.emplace_back(PodChange{added ? cluster_.pods(undo.node)[undo.position] : undo.removed,
                                              undo.node, undo.position, added}),
            false);
      cluster_.versions_[undo.node] = undo.node_version;
      cluster_.version_ = undo.version;
    }
  }
  ReturnToRealCluster();
  if (first_versions_.size() == 0) first_versions_ = cluster_.versions_;
  cluster_.recording_ = &real_;
}

void TrialSuspension::Resume() {
  cluster_.recording_ = nullptr;
  versions_ = cluster_.versions_;
  version_ = cluster_.version_;
  for (const PodChange& change : std::views::reverse(real_)) Apply(change, false);
  for (const PodChange& change : std::views::reverse(of_trials_)) Apply(change, true);
  of_trials_.clear();
  cluster_.trials_ = std::move(trials_);
}

void TrialSuspension::ReturnToRealCluster() {
  if (versions_.size() == 0) return;
  for (const PodChange& change : real_) Apply(change, true);
  versions_.Grow(cluster_.slots());
  cluster_.versions_ = std::exchange(versions_, {});
  cluster_.version_ = version_;
}

void TrialSuspension::Apply(const PodChange& change, bool forward) {
  if (change.adds == forward) {
    cluster_.InsertPod(change.pod, change.node, change.position);
  } else {
    cluster_.ErasePod(change.node, change.position);
  }
}

NodeSet TrialSuspension::ChangedNodes() const {
  return NodeSet(cluster_.nodes()).Where([&](NodeId node) {
    return versions_[node] != first_versions_[node];
  });
}

}  // namespace muster
