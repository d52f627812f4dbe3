#include "plugins/preemption/victims.h"

#include <algorithm>
#include <limits>

#include "framework/plugin/scheduler_internals.h"

namespace muster::preemption {
namespace {

void SortByImportance(std::vector<PodPtr>& pods) {
  std::ranges::sort(pods, [](const PodPtr& a, const PodPtr& b) { return IsMoreImportant(*a, *b); });
}

std::vector<PodPtr> WithinBudgets(std::vector<PodPtr> pods, const Budgets& budgets) {
  SortByImportance(pods);
  const std::vector<bool> violations = budgets.Violations(pods);
  std::vector<PodPtr> within;
  for (size_t i = 0; i < pods.size(); ++i) {
    if (!violations[i]) within.push_back(pods[i]);
  }
  return within;
}

std::string_view WhyNoVictims(VictimPolicy::Answer obstacle) {
  switch (obstacle) {
    case VictimPolicy::Answer::kAdmitted:
      return "Pods that Kueue admitted are not preempted";
    case VictimPolicy::Answer::kNonPreemptible:
      return "Pods of lower priority are not preemptible";
    case VictimPolicy::Answer::kOtherQueue:
      return "Pods of lower priority are in other queues";
    case VictimPolicy::Answer::kTooYoung:
      return "Pods of lower priority have not reached their minimum runtime";
    case VictimPolicy::Answer::kStuck:
      return "Pods of lower priority are stuck terminating";
    default:
      return kNoVictims;
  }
}

}  // namespace

int64_t AgeOf(const Pod& pod) {
  // A pod that has not started is the youngest of all.
  return -pod.started_at.value_or(std::numeric_limits<int64_t>::max());
}

bool IsMoreImportant(const Pod& a, const Pod& b) {
  if (a.spec.priority != b.spec.priority) return a.spec.priority > b.spec.priority;
  return AgeOf(a) != AgeOf(b) ? AgeOf(a) > AgeOf(b) : a.uid < b.uid;
}

NodeHarm NodeHarm::Of(const Victims& victims) {
  int64_t priority_sum = 0;
  for (const PodPtr& pod : victims.pods) priority_sum += WeightOf(pod->spec.priority);
  const Pod& top = *victims.pods.front();
  return {victims.budget_violations, top.spec.priority, priority_sum, std::ssize(victims.pods), AgeOf(top)};
}

bool LonePreemptor::MayEvict(const Pod& victim) const {
  return policy.MayEvict(victim, nullptr) == VictimPolicy::Answer::kYes && host.GangOf(victim) == nullptr;
}

bool LonePreemptor::OutranksGangOn(const NodeSet& nodes) const {
  if (host.internals().HasNoGangs()) return false;
  const auto outranked = [&](const PodPtr& other) {
    return policy.MayOutrank(*other) && host.GangOf(*other) != nullptr;
  };
  bool any = false;
  nodes.ForEach([&](NodeId node) { any = any || std::ranges::any_of(host.cluster().pods(node), outranked); });
  return any;
}

std::optional<Victims> SelectVictims(const LonePreemptor& preemptor, NodeId node, bool may_overdraw,
                                     WhatIf& what_if, Diagnosis& why_not) {
  const VictimPolicy& policy = preemptor.policy;
  const Budgets& budgets = *policy.budgets;
  std::vector<PodPtr> evictable;
  VictimPolicy::Answer obstacle = VictimPolicy::Answer::kNo;
  for (const PodPtr& pod : what_if.cluster().pods(node)) {
    if (preemptor.MayEvict(*pod)) {
      evictable.push_back(pod);
    } else if (policy.MayOutrank(*pod)) {
      obstacle = std::max(obstacle, policy.MayEvict(*pod, preemptor.host.GangOf(*pod)));
    }
  }
  if (!may_overdraw) evictable = WithinBudgets(std::move(evictable), budgets);
  if (evictable.empty()) {
    NodeSet nodes(node);
    Candidates(nodes, &why_not).Reject({Verdict::Code::kUnresolvable, WhyNoVictims(obstacle)}, NodeSet(node));
    return std::nullopt;
  }

  Trial& trial = what_if.trial();
  const size_t start = trial.Checkpoint();
  for (const PodPtr& pod : evictable) trial.RemovePod(*pod, node);
  Victims victims;
  if (what_if.Fits(preemptor.pod, node, &why_not)) {
    SortByImportance(evictable);
    const std::vector<bool> violations = budgets.Violations(evictable);
    for (const bool violating : {true, false}) {
      for (size_t i = 0; i < evictable.size(); ++i) {
        if (violations[i] != violating) continue;
        const size_t without = trial.Checkpoint();
        trial.AddPod(evictable[i], node);
        if (what_if.Fits(preemptor.pod, node, nullptr)) continue;
        trial.RollBackTo(without);
        victims.pods.push_back(evictable[i]);
        if (violating) ++victims.budget_violations;
      }
    }
  }
  trial.RollBackTo(start);
  if (victims.pods.empty()) return std::nullopt;
  SortByImportance(victims.pods);
  return victims;
}

std::optional<Victims> ConfirmVictims(const LonePreemptor& preemptor, NodeId node, const Victims& proposed,
                                      WhatIf& what_if) {
  Victims victims{.budget_violations = proposed.budget_violations};
  for (const PodPtr& pod : what_if.cluster().pods(node)) {
    const auto same = [&](const PodPtr& other) { return other->uid == pod->uid; };
    if (std::ranges::none_of(proposed.pods, same)) continue;
    if (!preemptor.MayEvict(*pod)) return std::nullopt;
    victims.pods.push_back(pod);
  }
  const size_t start = what_if.trial().Checkpoint();
  for (const PodPtr& pod : victims.pods) what_if.trial().RemovePod(*pod, node);
  const bool fits = what_if.Fits(preemptor.pod, node, nullptr);
  what_if.trial().RollBackTo(start);
  if (!fits || victims.pods.empty()) return std::nullopt;
  SortByImportance(victims.pods);
  return victims;
}

VictimsByNode::const_iterator LeastHarmful(const VictimsByNode& candidates) {
  return std::ranges::min_element(candidates, {},
                                  [](const auto& candidate) { return NodeHarm::Of(candidate.second); });
}

}  // namespace muster::preemption
