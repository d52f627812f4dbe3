#include "framework/placement/gang/draft_plan.h"

#include <algorithm>

#include "framework/placement/node/prepared_pod.h"

namespace muster {

DraftPlan::DraftPlan(SearchContext& context, const Gang& gang)
    : context_(context),
      gang_(gang),
      wanting_(std::ranges::count_if(gang.members, &Member::wants_node)),
      trial_(context.cluster),
      nodes_(gang.members.size()) {}

bool DraftPlan::Place(MemberId member, const NodePicker::Area& area, const Seats* seats) {
  PreparedPod prepared = Prepare(member);
  std::optional<NodeId> node;
  if (seats != nullptr) {
    const auto seat = seats->find(member);
    if (seat != seats->end() && context_.picker.Takes(prepared, area, seat->second)) node = seat->second;
  }
  if (!node) node = PickNode(prepared, pod(member), area);
  if (node) PlaceOn({member, *node, skipped_}, prepared);
  return node.has_value();
}

std::optional<NodeId> DraftPlan::PickNode(PreparedPod& prepared, const Pod& pod,
                                          const NodePicker::Area& area) {
  NodePicker& picker = context_.picker;
  std::optional<NodeId> node;
  if (prepared.pinned()) {
    // Scoring could build new counters, and a pinned pod seldom has more than one feasible node.
    const NodeSet nodes = picker.Feasible(prepared, area);
    if (nodes.empty()) return std::nullopt;
    if (nodes.Count() == 1) nodes.ForEach([&](NodeId only) { node = only; });
  }
  if (!node) {
    if (prepared.verdict().passed()) prepared.PrepareScores();
    // Room was freed or held for the pod on its promised node, so that node wins without scoring.
    if (const Hold* promise = context_.holds.Find(pod.uid)) node = context_.cluster.Find(promise->node);
    if (!node || !picker.Takes(prepared, area, *node)) node = picker.Pick(prepared, area);
  }
  if (node && context_.logs_scores) LogScores(pod, context_.profile, prepared, area.nodes);
  return node;
}

void DraftPlan::PlaceOn(const MemberPlace& place, PreparedPod& prepared) {
  const auto [member, node, skipped] = place;
  PodPtr pod = gang_.members[member].pod;
  if (auto picks = prepared.PicksOn(node, skipped); !picks.empty()) {
    most_alternatives_ = std::max(most_alternatives_, prepared.Alternatives());
    auto with_picks = std::make_shared<Pod>(*pod);
    with_picks->picks = std::move(picks);
    pod = std::move(with_picks);
  }
  // A lone pod is not added to the trial, since no sibling or placement scorer would see it there.
  if (wanting_ > 1 || !context_.profile.placement_score.empty()) trial_.AddPod(pod, node);
  plan_.push_back({std::move(pod), node, context_.cluster.node(node).name, prepared.TakeStates()});
  places_.push_back(place);
  nodes_[member] = node;
}

bool DraftPlan::SkipAnAlternative() {
  if (wanting_ < 2 || skipped_ + 1 >= most_alternatives_) return false;
  ++skipped_;
  return true;
}

void DraftPlan::RollBackTo(size_t size) {
  trial_.RollBackTo(size);
  for (; places_.size() > size; places_.pop_back()) nodes_[places_.back().member].reset();
  if (plan_.size() > size) plan_.resize(size);
}

Plan DraftPlan::Take() {
  Plan plan = std::exchange(plan_, {});
  RollBackTo(0);
  return plan;
}

}  // namespace muster
