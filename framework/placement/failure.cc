#include "framework/placement/failure.h"

#include <algorithm>

#include "framework/placement/gang/later_stages.h"
#include "framework/placement/gang/member_kinds.h"
#include "framework/placement/node/prepared_pod.h"

namespace muster {
namespace {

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
  if (context.out_of_steps()) return failure;

  DraftPlan draft(context, gang);
  for (const MemberPlace& place : closest.places) {
    PreparedPod prepared = draft.Prepare(place.member);
    draft.PlaceOn(place, prepared);
  }
  std::vector<PendingMember> left_out;
  for (const MemberId member : gang.root.members) {
    if (gang.members[member].wants_node() && !draft.NodeOf(member)) left_out.push_back({member});
  }
  SortLargestFirst(left_out, gang);
  context.picker.CountPodsPrepared(closest.places.size() + left_out.size());

  const NodePicker::Area area = context.picker.AreaOf(closest.area ? &*closest.area : nullptr);
  std::shared_ptr<const Diagnosis> last;
  for (const PendingMember& each : left_out) {
    const PodPtr& pod = gang.members[each.member].pod;
    PreparedPod prepared = draft.Prepare(each.member);
    if (prepared.verdict().passed() && !prepared.pinned()) prepared.PrepareScores();
    const bool is_missed = in_group(each.member);
    const std::shared_ptr<const Diagnosis> diagnosis =
        context.picker.Diagnose(prepared, is_missed ? area : NodePicker::Area{});
    if (std::exchange(last, diagnosis) != diagnosis)
      std::ranges::copy(diagnosis->rejecting_plugins, std::back_inserter(failure.rejecting_plugins));
    if (is_missed && !diagnosis->fits)
      failure.misses.push_back({pod, FaultOf(prepared, *diagnosis), diagnosis});
  }
  return failure;
}

}  // namespace muster
