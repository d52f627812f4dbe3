#include "framework/placement/failure.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "base/text.h"
#include "framework/placement/gang/later_stages.h"
#include "framework/placement/gang/member_kinds.h"
#include "framework/placement/node/prepared_pod.h"

namespace muster {
namespace {

// Collects the conditions that an unschedulable unit waits for, one for each kind of member. Members that
// found a node are included, since more room for them may free the room that another needs.
class ConditionList {
 public:
  // `diagnosis` is null for a member that found a node.
  void Add(const PodPtr& pod, const PreparedPod& prepared, const Diagnosis* diagnosis);
  std::vector<WaitCondition> Take() { return std::move(conditions_); }

 private:
  std::vector<WaitCondition> conditions_;
  absl::flat_hash_map<std::string, size_t> positions_;
};

void ConditionList::Add(const PodPtr& pod, const PreparedPod& prepared, const Diagnosis* diagnosis) {
  std::string key =
      prepared.filters_shareable()
          ? Cat("shape:", pod->spec.priority, pod->spec.may_preempt ? "+" : ":", prepared.filter_key())
          : Cat("pod:", pod->uid);
  const auto [entry, is_new] = positions_.try_emplace(key, conditions_.size());
  if (is_new) {
    const bool nodes_matter =
        prepared.verdict().passed() || prepared.verdict().code == Verdict::Code::kUnschedulable;
    conditions_.push_back({.pod = pod, .key = std::move(key), .wants_node = nodes_matter});
  }
  if (diagnosis == nullptr) return;
  std::vector<size_t>& plugins = conditions_[entry->second].plugins;
  for (const size_t plugin : diagnosis->rejecting_plugins) {
    if (std::ranges::find(plugins, plugin) == plugins.end()) plugins.push_back(plugin);
  }
}

Verdict FaultOf(const PreparedPod& prepared, const Diagnosis& diagnosis) {
  if (!prepared.verdict().passed()) return prepared.verdict().does_not_fit() ? Verdict() : prepared.verdict();
  for (const Diagnosis::Cause& cause : diagnosis.causes) {
    if (!cause.verdict.does_not_fit()) return cause.verdict;
  }
  return {};
}

}  // namespace

const Miss* Failure::FirstUnfit() const {
  const auto found = std::ranges::find_if(misses, [](const Miss& miss) { return miss.fault.passed(); });
  return found == misses.end() ? nullptr : &*found;
}

bool Failure::IsInconclusive() const {
  return gave_up || std::ranges::any_of(misses, [](const Miss& miss) { return miss.diagnosis->gave_up; });
}

Failure DiagnoseFailure(SearchContext& context, const Unit& unit, const Gang& gang, Attempt closest) {
  if (const std::shared_ptr<StageTrial> stage = closest.failed_stage) {
    Trial trial(context.cluster);
    stage->Apply(trial);
    Failure failure = DiagnoseFailure(context, stage->unit, stage->gang, std::move(stage->closest));
    failure.stage = stage;
    return failure;
  }
  Failure failure{.group = closest.group != nullptr ? closest.group : &gang.root,
                  .lack = closest.group != nullptr ? closest.lack : static_cast<int64_t>(unit.needed),
                  .refusals = std::move(closest.refusals),
                  .gave_up = closest.gave_up};
  const auto in_group = [&](MemberId member) {
    return std::ranges::binary_search(failure.group->members, member);
  };
  failure.fitting = QuorumOf(gang, *failure.group).placed +
                    std::ranges::count_if(closest.places, in_group, &MemberPlace::member);
  if (context.out_of_steps()) {
    failure.conditions = {{.pod = std::ranges::find_if(gang.members, &Member::wants_node)->pod,
                           .key = Cat("unit:", unit.key),
                           .wants_node = true}};
    return failure;
  }

  DraftPlan draft(context, gang);
  ConditionList conditions;
  for (const MemberPlace& place : closest.places) {
    PreparedPod prepared = draft.Prepare(place.member);
    conditions.Add(gang.members[place.member].pod, prepared, nullptr);
    draft.PlaceOn(place, prepared);
  }
  std::vector<PendingMember> left_out;
  for (const MemberId member : gang.root.members) {
    if (gang.members[member].wants_node() && !draft.NodeOf(member)) left_out.push_back({member});
  }
  SortLargestFirst(left_out, gang);
  context.picker.CountPodsPrepared(closest.places.size() + left_out.size());

  const NodePicker::Area area = context.picker.AreaOf(closest.area ? &*closest.area : nullptr);
  for (const PendingMember& each : left_out) {
    const PodPtr& pod = gang.members[each.member].pod;
    PreparedPod prepared = draft.Prepare(each.member);
    if (prepared.verdict().passed() && !prepared.pinned()) prepared.PrepareScores();
    const bool is_missed = in_group(each.member);
    std::shared_ptr<const Diagnosis> diagnosis =
        context.picker.Diagnose(prepared, is_missed ? area : NodePicker::Area{});
    conditions.Add(pod, prepared, diagnosis.get());
    if (is_missed && !diagnosis->fits)
      failure.misses.push_back({pod, FaultOf(prepared, *diagnosis), diagnosis});
  }
  failure.conditions = conditions.Take();
  return failure;
}

}  // namespace muster
