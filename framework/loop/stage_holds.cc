#include "framework/loop/stage_holds.h"

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>

namespace muster {
namespace {

bool TakesHeldRoom(const Member& member) {
  return member.state == Member::State::kExpected || member.state == Member::State::kLaterStage;
}

// Returns 0 if the gang has no placeholder that takes room.
size_t DigestOfPlaceholders(const Gang& gang) {
  size_t digest = 0;
  for (const Member& member : gang.members) {
    if (TakesHeldRoom(member))
      digest += std::hash<std::string>()(member.pod->uid) * ((2U * member.stages.first) + 1);
  }
  return digest;
}

// Returns the members that matter to the gang's holds once `plan` is carried out, by their first stage.
// `earlier` is the last such list, whose later stages stay if the plan found no room for them.
std::vector<StagedPod> StagedPodsOf(const Gang& gang, const Plan& plan, std::span<const StagedPod> earlier) {
  absl::flat_hash_map<std::string_view, std::pair<const Pod*, Symbol>> planned;
  for (const StagedPod& each : earlier) {
    if (each.stages.first > 0) planned[each.pod->uid] = {each.pod.get(), each.node};
  }
  for (const Assignment& each : plan) planned[each.pod->uid] = {each.pod.get(), each.node_name};

  std::vector<StagedPod> pods;
  for (const Member& member : gang.members) {
    const auto found = planned.find(member.pod->uid);
    if (TakesHeldRoom(member)) {
      if (found == planned.end()) continue;
      auto whole = std::make_shared<Pod>(*member.pod);
      whole->picks = found->second.first->picks;
      pods.push_back({std::move(whole), found->second.second, member.stages});
    } else if (member.stages.last != StageSpan::kEnd &&
               (found != planned.end() || member.state == Member::State::kPlaced)) {
      pods.push_back(
          {member.pod, found != planned.end() ? found->second.second : member.node, member.stages});
    }
  }
  std::ranges::sort(pods, {},
                    [](const StagedPod& each) { return std::tie(each.stages.first, each.pod->uid); });
  return pods;
}

}  // namespace

bool StageHolds::Review(const Unit& unit, const Verdict& verdict) {
  const auto found = outlooks_.find(unit.key);
  if (!verdict.passed()) {
    holds_.Replace(unit.key, Hold::Purpose::kPreemption, {});
    // A gang that waits for some of its pods still needs the room of all.
    if (verdict.code != Verdict::Code::kWait) {
      Release(unit.key);
    } else if (found != outlooks_.end()) {
      found->second.planned_for = 0;
    }
    return false;
  }
  const size_t digest = unit.gang && !unit.placed.empty() ? DigestOfPlaceholders(*unit.gang) : 0;
  if (digest == 0) {
    // An unplaced member may be what the room was held for, and its plan will say what is held next.
    const bool awaits_plan = !unit.ready.empty() || !unit.blocked.empty();
    // A run that has lost all its pods begins again, and holds nothing until then.
    const bool begins_again = unit.gang && unit.placed.empty() && !unit.gang->started;
    if (!awaits_plan || begins_again) Release(unit.key);
    return false;
  }
  if (unit.gang->hold_for <= Duration::zero() && !HasLaterStages(*unit.gang) &&
      (found == outlooks_.end() || found->second.until <= loop_.Now()))
    return false;
  if (found == outlooks_.end()) return true;
  const bool had_ended = found->second.until <= loop_.Now();
  Extend(unit.key, found->second, unit.gang->hold_for);
  return found->second.planned_for != digest || (had_ended && unit.gang->hold_for > Duration::zero());
}

void StageHolds::HoldFor(const Unit& unit, Plan& plan) {
  if (!unit.gang) return;
  const Gang& gang = *unit.gang;
  if (const size_t digest = DigestOfPlaceholders(gang); digest == 0) {
    Release(unit.key);
  } else {
    Outlook& outlook = outlooks_[unit.key];
    for (const StagedPod& each : outlook.pods) gang_of_.erase(each.pod->uid);
    outlook.pods = StagedPodsOf(gang, plan, outlook.pods);
    for (const StagedPod& each : outlook.pods) {
      if (!each.pod->expected) gang_of_[each.pod->uid] = unit.key;
    }
    outlook.planned_for = digest;
    outlook.title = gang.title;
    outlook.priority = unit.priority;
    outlook.queue = unit.queue;
    outlook.hold_timeout = gang.hold_timeout;
    Extend(unit.key, outlook, gang.hold_for);
    UpdateHolds(unit.key, outlook);
    std::erase_if(plan, [](const Assignment& assignment) { return assignment.pod->expected; });
  }
  for (const Hold::Purpose superseded : {Hold::Purpose::kStageGap, Hold::Purpose::kPreemption})
    holds_.Replace(unit.key, superseded, {});
}

void StageHolds::OnPodGone(const Pod& pod) {
  if (gang_of_.empty()) return;
  const auto entry = gang_of_.extract(pod.uid);
  if (!entry) return;
  const std::string& key = entry.mapped();
  Outlook& outlook = outlooks_.at(key);
  std::erase_if(outlook.pods, [&](const StagedPod& each) { return each.pod->uid == pod.uid; });
  // Others may have moved in while nothing was held.
  if (outlook.until <= loop_.Now()) outlook.planned_for = 0;
  Extend(key, outlook, outlook.hold_timeout);
  UpdateHolds(key, outlook);
}

void StageHolds::Release(const std::string& key) {
  if (Erase(key)) holds_.Replace(key, Hold::Purpose::kLaterStage, {});
}

void StageHolds::BridgeGap(const std::string& key) {
  holds_.Replace(key, Hold::Purpose::kPreemption, {});
  if (!Erase(key)) return;
  std::vector<Hold> holds = holds_.HoldsOf(key, Hold::Purpose::kLaterStage);
  for (Hold& hold : holds) hold.lifetime = std::chrono::seconds(1);
  holds_.Replace(key, Hold::Purpose::kStageGap, std::move(holds));
}

void StageHolds::Recheck(const Symbol& node, const Unit* newcomer) {
  for (const Hold* hold : holds_.PromisedOn(node)) {
    if (hold->purpose != Hold::Purpose::kLaterStage ||
        (newcomer != nullptr && (hold->owner == newcomer->key || hold->CountsAgainst(*newcomer))))
      continue;
    outlooks_.at(hold->owner).planned_for = 0;
    requeue_(hold->owner);
  }
}

void StageHolds::Extend(const std::string& key, Outlook& outlook, Duration time) {
  if (time <= Duration::zero() || loop_.Now() + time <= outlook.until) return;
  outlook.until = loop_.Now() + time;
  outlook.expiry = loop_.After(time, [this, key] {
    requeue_(key);
    holds_.Replace(key, Hold::Purpose::kLaterStage, {});
  });
}

void StageHolds::UpdateHolds(const std::string& key, const Outlook& outlook) {
  std::vector<Hold> holds;
  const auto hold = [&](const StagedPod& each) {
    // Whoever pinned a pod to its node cannot see held room, so it is the hold that moves.
    const auto is_pinned = [this](const Unit& unit) {
      return std::ranges::any_of(unit.ready, [&](const PodPtr& pod) { return protections_.is_pinned(*pod); });
    };
    holds.push_back({.pod = each.pod,
                     .node = each.node,
                     .priority = outlook.priority,
                     .queue = outlook.queue,
                     .title = outlook.title,
                     .yields_to = is_pinned});
  };
  if (loop_.Now() < outlook.until) {
    for (const StagedPod& each : outlook.pods) {
      if (each.pod->expected && each.stages.first == 0) hold(each);
    }
    std::ranges::for_each(ExcessOfLaterStages(outlook.pods), hold);
  }
  holds_.Replace(key, Hold::Purpose::kLaterStage, std::move(holds));
}

bool StageHolds::Erase(const std::string& key) {
  const auto entry = outlooks_.extract(key);
  if (!entry) return false;
  for (const StagedPod& each : entry.mapped().pods) gang_of_.erase(each.pod->uid);
  return true;
}

}  // namespace muster
