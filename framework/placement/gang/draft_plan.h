#pragma once

#include <optional>
#include <vector>

#include "framework/holds/hold_ledger.h"
#include "framework/placement/gang/slicer.h"

namespace muster {

class RoomBound;

// The inputs of a placement search, and its work budget.
struct SearchContext {
  bool out_of_steps() const { return picker.steps() > last_step; }
  // Whether the budget allows `steps` more for work beyond the first, greedy attempt.
  bool may_backtrack(uint64_t steps = 0) const {
    return backtracked + steps <= max_backtracking && !out_of_steps();
  }

  // See WhatIf::MayPause.
  void MayPause(uint64_t steps = 0) const {
    if (slicer != nullptr) slicer->PauseIfDue(steps);
  }

  ClusterState& cluster;
  const HoldLedger& holds;
  const Profile& profile;
  NodePicker& picker;
  uint64_t last_step = 0;
  uint64_t max_backtracking = 0;
  uint64_t backtracked = 0;
  Slicer* slicer = nullptr;
  RoomBound* bound = nullptr;
  bool logs_scores = false;  // A what-if does not, since its nodes may not take the pod today.
};

struct MemberPlace {
  MemberId member = 0;
  NodeId node{};
  size_t skipped = 0;  // See FilterPlugin::PickLaterOn.
};
// The placed members, in the order of placement.
using Places = std::vector<MemberPlace>;

// A plan under construction. Members are added to the cluster in a Trial and removed in reverse order.
class DraftPlan {
 public:
  DraftPlan(SearchContext& context, const Gang& gang);

  SearchContext& context() const { return context_; }
  const Gang& gang() const { return gang_; }
  const Pod& pod(MemberId member) const { return *gang_.members[member].pod; }
  PreparedPod Prepare(MemberId member) const { return {pod(member), context_.profile, context_.cluster}; }

  size_t size() const { return plan_.size(); }
  // Whether every member that wants a node has one.
  bool complete() const { return size() == wanting_; }
  const Places& places() const { return places_; }
  const Plan& plan() const { return plan_; }
  std::optional<NodeId> NodeOf(MemberId member) const { return nodes_[member]; }

  // Places the member on its node in `seats`, or else on the best node of `area`. False if none fits.
  bool Place(MemberId member, const NodePicker::Area& area, const Seats* seats);
  // Places the member on its node. `prepared` must be the member's, and must pass the filters there.
  void PlaceOn(const MemberPlace& place, PreparedPod& prepared);
  // How many of their alternatives the members pass over in Place.
  size_t skipped() const { return skipped_; }
  // Has them pass over one more. False, changing nothing, if no member that was ever placed has another.
  bool SkipAnAlternative();
  void RollBackTo(size_t size);
  // Returns the plan, and leaves the draft empty.
  Plan Take();

 private:
  std::optional<NodeId> PickNode(PreparedPod& prepared, const Pod& pod, const NodePicker::Area& area);

  SearchContext& context_;
  const Gang& gang_;
  size_t wanting_;
  size_t skipped_ = 0;
  size_t most_alternatives_ = 1;
  Trial trial_;
  Plan plan_;
  Places places_;
  std::vector<std::optional<NodeId>> nodes_;
};

}  // namespace muster
