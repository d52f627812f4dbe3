#include "framework/victims/victim_policy.h"

#include <algorithm>
#include <functional>
#include <set>

#include "framework/plugin/queue_order.h"

namespace muster {

int32_t VictimPolicy::LevelOf(const Pod& pod, const Unit* gang) const {
  if (gang == nullptr) return pod.spec.priority;
  const int32_t level = std::max(pod.spec.priority, protections->group_priority(pod));
  return gang->gang ? std::max(level, gang->gang->priority.value_or(level)) : level;
}

VictimPolicy::Answer VictimPolicy::MayEvict(const Pod& pod, const Unit* gang) const {
  if (!MayOutrank(pod) || (reclaim == nullptr && !Outranks(LevelOf(pod, gang))) ||
      (gang != nullptr && gang->key == preemptor))
    return Answer::kNo;
  if (pod.terminating) return IsStuck(pod, now) && !waits_for_stuck ? Answer::kStuck : Answer::kYes;
  if (reclaim != nullptr) {
    if (!reclaim->MayTake(pod, gang)) return Answer::kNo;
  } else if (quotas != nullptr && !crosses_queues) {
    if (const Symbol own = quotas->QueueOf(pod); !own.empty() && own != queue) return Answer::kOtherQueue;
  }
  if (protections->is_non_preemptible(pod) && (reclaim == nullptr || !reclaim->StartedPreemptible(pod)))
    return Answer::kNonPreemptible;
  const bool spared = !evicts_admitted && (protections->is_admitted(pod) ||
                                           (gang != nullptr && gang->gang && gang->gang->admitted));
  if (spared) return Answer::kAdmitted;
  return quotas != nullptr && !crosses_queues && quotas->IsTooYoung(pod, gang, queue) ? Answer::kTooYoung
                                                                                      : Answer::kYes;
}

bool VictimPolicy::MayEvictTogether(std::span<const PodPtr> pods,
                                    absl::FunctionRef<const Unit*(const Pod&)> gang_of) const {
  absl::flat_hash_map<uint32_t, int64_t> drawn;
  return std::ranges::all_of(pods, [&](const PodPtr& pod) {
    if (MayEvict(*pod, gang_of(*pod)) != Answer::kYes) return false;
    return reclaim == nullptr ||
           std::ranges::all_of(reclaim->LossOf(*pod).draws, [&](const Reclaim::Draw& draw) {
             return (drawn[draw.allowance] += draw.amount) <= reclaim->allowances()[draw.allowance].most;
           });
  });
}

bool VictimPolicy::MayEvictAllOf(const Unit& unit) const {
  const auto may_evict = [&](const PodPtr& pod) { return MayEvict(*pod, &unit) == Answer::kYes; };
  return Outranks(unit.priority) && std::ranges::all_of(unit.ready, may_evict) &&
         std::ranges::all_of(unit.placed, may_evict);
}

VictimPolicy VictimPolicy::For(const Unit& unit, absl::Time time) const {
  return {.protections = protections,
          .budgets = budgets,
          .evicts_admitted = evicts_admitted,
          .slot = slot,
          .preemptor = unit.key,
          .priority = unit.priority,
          .now = absl::ToUnixSeconds(time),
          .quotas = slot->active,
          .queue = unit.queue,
          .crosses_queues = CrossesQueues(unit)};
}

bool AreIndependent(const Gang& gang) {
  const Group& root = gang.root;
  if (!root.subgroups.empty() || root.disruption == Group::Disruption::kWhole ||
      std::ranges::any_of(gang.members, &Member::essential))
    return gang.members.size() == 1;
  return root.disruption == Group::Disruption::kSingle || root.min_count == 0 || gang.members.size() == 1;
}

int32_t PreemptionPriorityOf(const Gang& gang, const Member& member) {
  if (member.guessed || !member.pod->spec.may_preempt) return INT32_MIN;
  return gang.priority.value_or(member.pod->spec.priority);
}

std::vector<int32_t> PreemptionPrioritiesOf(const Gang& gang) {
  std::set<int32_t, std::greater<>> priorities;
  for (const Member& member : gang.members) {
    if (member.wants_node() || member.state == Member::State::kLaterStage)
      priorities.insert(PreemptionPriorityOf(gang, member));
  }
  if (priorities.empty()) return {INT32_MIN};
  return {priorities.begin(), priorities.end()};
}

bool MayPreempt(const Unit& unit) {
  return (!unit.gang || unit.gang->may_preempt) &&
         std::ranges::any_of(unit.ready, [](const PodPtr& pod) { return pod->spec.may_preempt; });
}

std::optional<VictimPolicy> VictimPolicies::Of(const Unit& unit) const {
  const auto found = by_profile_.find(unit.ready[0]->spec.scheduler_name);
  if (found == by_profile_.end() || found->second == nullptr || !MayPreempt(unit)) return std::nullopt;
  VictimPolicy policy = found->second->For(unit, loop_.WallNow());
  if (unit.gang) policy.priority = std::min(policy.priority, PreemptionPrioritiesOf(*unit.gang).back());
  return policy;
}

}  // namespace muster
