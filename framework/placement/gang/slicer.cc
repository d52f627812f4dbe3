#include "framework/placement/gang/slicer.h"

namespace muster {
namespace {

// The cost of adding a pod to a node or taking it off, in evaluations of one node.
constexpr uint64_t kStepsPerChange = 8;
// This is beyond the budget of any search.
constexpr uint64_t kAllSteps = uint64_t{1} << 40U;

}  // namespace

bool Slicer::Start(Task search) {
  slice_end_ = Work() + steps_per_slice_;
  changed_nodes_.Clear();
  fiber_.Start(std::move(search));
  return AfterSlice();
}

bool Slicer::Resume() {
  fiber_.Resume();
  return AfterSlice();
}

void Slicer::Abort() {
  aborting_ = true;
  Resume();
  aborting_ = false;
}

bool Slicer::AfterSlice() {
  if (fiber_.busy()) return false;
  if (suspension_) changed_nodes_ = suspension_->ChangedNodes();
  suspension_.reset();
  return true;
}

uint64_t Slicer::Work() const {
  return picker_.steps() + uncounted_steps_ + (kStepsPerChange * cluster_.journal().position());
}

void Slicer::PauseIfDue(uint64_t steps) {
  uncounted_steps_ += steps;
  if (!aborting_ && Work() >= slice_end_) {
    TrialSuspension& suspension = suspension_ ? *suspension_ : suspension_.emplace(cluster_);
    const uint64_t own_steps = picker_.steps();
    suspension.Suspend();
    fiber_.Yield();
    suspension.Resume();
    // The decisions of other units are not charged to this search.
    picker_.RewindSteps(own_steps);
    slice_end_ = Work() + steps_per_slice_;
  }
  if (aborting_) picker_.CountSteps(kAllSteps);
}

}  // namespace muster
