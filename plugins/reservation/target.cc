#include "plugins/reservation/target.h"

#include <algorithm>
#include <cmath>

namespace muster::reservation {
namespace {

constexpr double kTerminatingLeft = 1;
// Run times have a heavy tail: a job is likely to need as long again as it has had, and at least this.
constexpr double kMinLeft = 600;
// A service is taken to end after every job.
constexpr double kServiceLeft = 1e9;

void SortByEnd(std::span<std::pair<double, RunningPod>> ends, const ClusterState& cluster) {
  std::ranges::sort(ends, [&](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first < b.first;
    // Pods that end together are ordered by node, so that the first ones clear a node between them.
    if (a.second.node != b.second.node)
      return std::pair(cluster.tie_break(a.second.node), a.second.node) <
             std::pair(cluster.tie_break(b.second.node), b.second.node);
    return a.second.pod->uid < b.second.pod->uid;
  });
}

}  // namespace

std::optional<int64_t> DeadlineOf(const Pod& pod, int64_t now) {
  constexpr int64_t kFarAway = int64_t{1} << 60;
  if (pod.spec.deadline_seconds <= 0) return std::nullopt;
  return std::min(pod.started_at.value_or(now), kFarAway) + std::min(pod.spec.deadline_seconds, kFarAway);
}

Plan MinimumOf(const Unit& unit, Plan plan) {
  // With subgroups, the first members of a plan need not be those that meet the minimum.
  if (!unit.gang->root.subgroups.empty()) return plan;
  return FirstOf(std::move(plan), unit.needed);
}

TargetFinder::TargetFinder(const Unit& unit, const std::optional<VictimPolicy>& policy,
                           const Accelerators& accelerators, PluginHost& host, WhatIf& what_if)
    : unit_(unit),
      policy_(policy),
      accelerators_(accelerators),
      host_(host),
      what_if_(what_if),
      now_(absl::ToUnixSeconds(host.loop().WallNow())),
      wants_accelerators_(std::ranges::any_of(
          unit.gang->members, [&](const Member& member) { return accelerators.TakenBy(*member.pod) > 0; })) {
  for (const PodPtr& pod : unit.placed) own_uids_.insert(pod->uid);
}

bool TargetFinder::MayEvict(const Pod& pod) {
  if (!policy_ || !policy_->MayOutrank(pod)) return false;
  const Unit* gang = host_.GangOf(pod);
  if (gang == nullptr || !gang->gang || AreIndependent(*gang->gang))
    return policy_->MayEvict(pod, gang) == VictimPolicy::Answer::kYes;
  const auto [known, is_new] = evictable_gangs_.try_emplace(gang);
  if (is_new) known->second = policy_->MayEvictAllOf(*gang);
  return known->second;
}

bool TargetFinder::IsFixture(const Pod& pod) const {
  return !pod.terminating && (own_uids_.contains(pod.uid) || pod.is_node_agent());
}

void TargetFinder::Forecast(NodeId node, const absl::flat_hash_set<std::string>& stuck,
                            std::vector<std::pair<double, RunningPod>>& ends) {
  std::vector<std::pair<double, RunningPod>> guessed;
  for (const PodPtr& pod : what_if_.cluster().pods(node)) {
    if (pod->promised || IsFixture(*pod) || stuck.contains(pod->uid)) continue;
    const RunningPod running{pod, node};
    if (MayEvict(*pod)) {
      ends.emplace_back(0, running);
    } else if (pod->terminating) {
      ends.emplace_back(IsStuck(*pod, now_) ? kServiceLeft : kTerminatingLeft, running);
    } else if (const std::optional<int64_t> deadline = DeadlineOf(*pod, now_)) {
      ends.emplace_back(
          std::max(static_cast<double>(*deadline) - static_cast<double>(now_), kTerminatingLeft), running);
    } else {
      const double age = static_cast<double>(now_) - static_cast<double>(pod->started_at.value_or(now_));
      const double left = pod->spec.runs_to_completion ? std::max(age, kMinLeft) : kServiceLeft;
      (wants_accelerators_ && accelerators_.TakenBy(*pod, node) == 0 ? ends : guessed)
          .emplace_back(left, running);
    }
  }
  // The last of several guesses is likely to come later than any one of them.
  SortByEnd(guessed, what_if_.cluster());
  double together = 0;
  for (auto& [left, running] : guessed) {
    together = std::hypot(together, left);
    ends.emplace_back(together, std::move(running));
  }
}

std::optional<Target> TargetFinder::Find(const NodeSet& draining,
                                         const absl::flat_hash_set<std::string>& stuck) {
  std::vector<std::pair<double, RunningPod>> ends;
  draining.ForEach([&](NodeId node) { Forecast(node, stuck, ends); });
  SortByEnd(ends, what_if_.cluster());
  std::vector<RunningPod> order;
  order.reserve(ends.size());
  for (const auto& [left, running] : ends) order.push_back(running);

  PodRemoval removal(what_if_, std::move(order));
  Target target{.assignments = MinimumOf(unit_, removal.Shortest(unit_.needed, nullptr))};
  if (target.assignments.empty()) return std::nullopt;

  AppliedPlan applied(what_if_, target.assignments);
  for (size_t i = removal.cleared().size(); i-- > 0 && ends[i].first > 0;) {
    // The last one is needed, if only through a rule that spans nodes.
    if (i + 1 == removal.cleared().size() || !applied.PutBack(ends[i].second))
      target.blockers.push_back(ends[i].second.pod);
  }
  return target;
}

std::optional<bool> TargetFinder::FitsEmptyCluster() {
  const ClusterState& cluster = what_if_.cluster();
  std::vector<RunningPod> all;
  NodeSet(cluster.nodes()).ForEach([&](NodeId node) {
    for (const PodPtr& pod : cluster.pods(node)) {
      if (!IsFixture(*pod)) all.push_back({pod, node});
    }
  });
  PodRemoval removal(what_if_, std::move(all));
  removal.ClearAll();
  return what_if_.UnitFits();
}

}  // namespace muster::reservation
