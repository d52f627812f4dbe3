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

}  // namespace

StageHolds::PodsByNode StageHolds::StagedPodsOf(const Gang& gang, const Plan& plan,
                                                const PodsByNode& earlier) {
  absl::flat_hash_map<std::string_view, std::pair<const Pod*, Symbol>> planned(plan.size());
  for (const auto& [node, pods] : earlier) {
    for (const StagedPod& each : pods) {
      if (each.stages.first > 0) planned[each.pod->uid] = {each.pod.get(), each.node};
    }
  }
  for (const Assignment& each : plan) planned[each.pod->uid] = {each.pod.get(), each.node_name};

  PodsByNode by_node;
  for (const Member& member : gang.members) {
    if (!TakesHeldRoom(member) && member.stages.last == StageSpan::kEnd) continue;
    const auto found = planned.find(member.pod->uid);
    if (found == planned.end() && member.state != Member::State::kPlaced) continue;
    StagedPod staged{member.pod, found != planned.end() ? found->second.second : member.node, member.stages};
    if (TakesHeldRoom(member) && member.pod->picks != found->second.first->picks) {
      auto whole = std::make_shared<Pod>(*member.pod);
      whole->picks = found->second.first->picks;
      staged.pod = std::move(whole);
    }
    std::vector<StagedPod>& pods = by_node[staged.node.text()];
    pods.push_back(std::move(staged));
  }
  for (auto& [node, pods] : by_node)
    std::ranges::sort(pods, {},
                      [](const StagedPod& each) { return std::tie(each.stages.first, each.pod->uid); });
  return by_node;
}

bool StageHolds::Review(const Unit& unit, const Verdict& verdict) {
  const auto found = outlooks_.find(unit.key);
  // A renewal tells the ledger's listener that the holds stand for more, even those that have not grown.
  if (found != outlooks_.end() && found->second.lost_pods) UpdateHolds(unit.key, found->second);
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
    Unlist(outlook);
    outlook.pods = StagedPodsOf(gang, plan, outlook.pods);
    for (const auto& [node, pods] : outlook.pods) {
      for (const StagedPod& each : pods) {
        if (!each.pod->expected) listings_[each.pod->uid] = {unit.key, each.node};
      }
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
  if (listings_.empty()) return;
  const auto entry = listings_.extract(pod.uid);
  if (!entry) return;
  const auto& [key, node] = entry.mapped();
  Outlook& outlook = outlooks_.at(key);
  std::vector<StagedPod>& pods = outlook.pods.at(node.text());
  std::erase_if(pods, [&](const StagedPod& each) { return each.pod->uid == pod.uid; });
  const bool had_ended = outlook.until <= loop_.Now();
  Extend(key, outlook, outlook.hold_timeout);
  if (had_ended) {
    // Others may have moved in while nothing was held.
    outlook.planned_for = 0;
    UpdateHolds(key, outlook);
    return;
  }
  outlook.lost_pods = true;
  for (const StagedPod& each : ExcessOfLaterStages(pods)) {
    const Hold* held = holds_.Find(each.pod->uid);
    if (held == nullptr || held->pod->spec != each.pod->spec) holds_.Set(HoldOf(key, outlook, each));
  }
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

Hold StageHolds::HoldOf(const std::string& key, const Outlook& outlook, const StagedPod& placeholder) const {
  // Whoever pinned a pod to its node cannot see held room, so it is the hold that moves.
  const auto is_pinned = [this](const Unit& unit) {
    return std::ranges::any_of(unit.ready, [&](const PodPtr& pod) { return protections_.is_pinned(*pod); });
  };
  return {.purpose = Hold::Purpose::kLaterStage,
          .owner = key,
          .pod = placeholder.pod,
          .node = placeholder.node,
          .priority = outlook.priority,
          .queue = outlook.queue,
          .title = outlook.title,
          .yields_to = is_pinned};
}

void StageHolds::UpdateHolds(const std::string& key, Outlook& outlook) {
  outlook.lost_pods = false;
  std::vector<Hold> holds;
  if (loop_.Now() < outlook.until) {
    holds.reserve(outlook.pods.size());
    for (const auto& [node, pods] : outlook.pods) {
      for (const StagedPod& each : pods) {
        if (each.pod->expected && each.stages.first == 0) holds.push_back(HoldOf(key, outlook, each));
      }
      for (const StagedPod& each : ExcessOfLaterStages(pods)) holds.push_back(HoldOf(key, outlook, each));
    }
  }
  holds_.Replace(key, Hold::Purpose::kLaterStage, std::move(holds));
}

void StageHolds::Unlist(const Outlook& outlook) {
  for (const auto& [node, pods] : outlook.pods) {
    for (const StagedPod& each : pods) {
      if (!each.pod->expected) listings_.erase(each.pod->uid);
    }
  }
}

bool StageHolds::Erase(const std::string& key) {
  const auto entry = outlooks_.extract(key);
  if (entry) Unlist(entry.mapped());
  return !entry.empty();
}

}  // namespace muster
