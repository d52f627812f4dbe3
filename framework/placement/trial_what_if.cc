#include "framework/placement/trial_what_if.h"

#include <algorithm>

#include "framework/placement/failure.h"
#include "framework/placement/gang/group_search.h"
#include "framework/placement/room_bound.h"

namespace muster {

bool TrialWhatIf::Fits(const Pod& pod, NodeId node, Diagnosis* diagnosis) {
  PreparedPod prepared(pod, context_.profile, context_.cluster);
  context_.picker.CountPodsPrepared(prepared.cost());
  NodeSet nodes(node);
  prepared.Filter(nodes, diagnosis);
  context_.picker.CountSteps(prepared.TakeReportedSteps());
  return !nodes.empty();
}

Plan TrialWhatIf::PlaceUnit(const NodeSet* within) {
  return part_ != nullptr && part_->gang ? PlaceOther(*part_, *part_->gang, within)
                                         : PlaceOther(unit_, gang_, within);
}

Plan TrialWhatIf::PlaceOther(const Unit& unit, const Gang& gang, const NodeSet* within) {
  context_.MayPause();
  return GroupSearch(context_, unit, gang).Run(within);
}

std::optional<bool> TrialWhatIf::UnitFits() {
  // Earlier searches may have used up the budget for backtracking.
  SearchContext context = context_;
  context.backtracked = 0;
  GroupSearch search(context, unit_, gang_);
  if (!search.Run(nullptr).empty()) return true;
  if (!context.may_backtrack() ||
      DiagnoseFailure(context, unit_, gang_, std::move(search.closest())).IsInconclusive())
    return std::nullopt;
  return false;
}

std::optional<std::vector<Placement>> TrialWhatIf::Bounds() const {
  for (const auto& hook : context_.profile.placement_generate) {
    if (auto bounds = hook->Bounds(part_ != nullptr ? *part_ : unit_)) return bounds;
  }
  return std::nullopt;
}

std::optional<NodeSet> TrialWhatIf::BoundAround(NodeId node) const {
  return muster::BoundAround(unit_, context_.profile, node);
}

void TrialWhatIf::LiftHoldsOn(const NodeSet& nodes) {
  NodeSet to_lift = unlifted_;
  to_lift.Intersect(nodes);
  unlifted_.Subtract(to_lift);
  context_.holds.LiftFor(unit_, to_lift, trial_);
}

void TrialWhatIf::AllowPauses() {
  ShapeKey unused;
  if (std::ranges::all_of(context_.profile.placement_generate,
                          [&](const auto& hook) { return hook->SignUnit(unit_, unused); }))
    context_.slicer = slicer_;
}

NodeSet TrialWhatIf::SuitableFor(const Pod& pod) {
  NodeSet nodes(context_.cluster.nodes());
  context_.picker.CountSteps(nodes.Count());
  PreparedPod(pod, context_.profile, context_.cluster).Filter(Scope::kStatic, nodes);
  return nodes;
}

bool TrialWhatIf::MayFitWithoutPodsBelow(int32_t priority) {
  // After a pause, the holds may no longer be those of the cluster that the search sees.
  if (context_.bound == nullptr || (slicer_ != nullptr && slicer_->has_paused())) return true;
  context_.picker.CountPodsPrepared(gang_.members.size());
  const UnitShape shape = ShapeOf(unit_, context_.profile, context_.cluster, context_.holds);
  return context_.bound->MayFit({unit_, context_.profile, shape, priority});
}

NodeSet TrialWhatIf::Room(const Pod& pod, const NodeSet* within, NodeColumn<int64_t>& room) {
  PreparedPod prepared(pod, context_.profile, context_.cluster);
  return context_.picker.Room(prepared, {within}, room);
}

std::vector<VictimReviewPlugin*> TrialWhatIf::ReviewersOf(const Pod& pod) const {
  std::vector<VictimReviewPlugin*> reviewers;
  for (const auto& hook : context_.profile.victim_review) {
    if (hook->Reviews(pod)) reviewers.push_back(hook.plugin);
  }
  return reviewers;
}

}  // namespace muster
