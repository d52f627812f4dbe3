#include "plugins/reservation/target.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "plugins/reservation/drain_count.h"

namespace muster::reservation {
namespace {

constexpr double kTerminatingLeft = 1;
// Run times have a heavy tail: a job is likely to need as long again as it has had, and at least this.
constexpr double kMinLeft = 600;
// A service is taken to end after every job.
constexpr double kServiceLeft = 1e9;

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

bool TargetFinder::IsLater(const End& a, const End& b) {
  // Pods that end together are ordered by node, so that the first ones clear a node between them.
  const auto order = std::tie(a.seconds, a.tie_break, a.node) <=> std::tie(b.seconds, b.tie_break, b.node);
  return std::is_eq(order) ? (*a.pod)->uid > (*b.pod)->uid : std::is_gt(order);
}

void TargetFinder::Forecast(NodeId node, const absl::flat_hash_set<std::string>& stuck,
                            std::vector<End>& ends) {
  absl::InlinedVector<End, 8> guessed;
  for (const PodPtr& pod : what_if_.cluster().pods(node)) {
    if (pod->promised || IsFixture(*pod) || (!stuck.empty() && stuck.contains(pod->uid))) continue;
    End end{.tie_break = what_if_.cluster().tie_break(node), .node = node, .pod = &pod};
    bool is_guess = false;
    if (MayEvict(*pod)) {
      end.seconds = 0;
    } else if (pod->terminating) {
      end.seconds = IsStuck(*pod, now_) ? kServiceLeft : kTerminatingLeft;
    } else if (const std::optional<int64_t> deadline = DeadlineOf(*pod, now_)) {
      end.seconds = std::max(static_cast<double>(*deadline) - static_cast<double>(now_), kTerminatingLeft);
    } else {
      const double age = static_cast<double>(now_) - static_cast<double>(pod->started_at.value_or(now_));
      end.seconds = pod->spec.runs_to_completion ? std::max(age, kMinLeft) : kServiceLeft;
      // Asking without the node spares a look at its labels.
      is_guess =
          !wants_accelerators_ || accelerators_.TakenBy(*pod) > 0 || accelerators_.TakenBy(*pod, node) > 0;
    }
    is_guess ? guessed.push_back(end) : ends.push_back(end);
  }
  // The last of several guesses is likely to come later than any one of them.
  std::ranges::sort(guessed, IsLater);
  double together = 0;
  for (End& end : std::views::reverse(guessed)) {
    together = end.seconds = together == 0 ? end.seconds : std::hypot(together, end.seconds);
    ends.push_back(end);
  }
}

std::vector<TargetFinder::End> TargetFinder::EndsOn(const NodeSet& nodes,
                                                    const absl::flat_hash_set<std::string>& stuck) {
  std::vector<End> ends;
  const ClusterState& cluster = what_if_.cluster();
  std::vector<NodeId> order;
  nodes.ForEach([&](NodeId node) { order.push_back(node); });
  ends.reserve(2 * order.size());
  constexpr size_t kNodesAhead = 3;
  for (size_t i = 0; i < order.size(); ++i) {
    if (i + (2 * kNodesAhead) < order.size()) {
      for (const PodPtr& pod : cluster.pods(order[i + (2 * kNodesAhead)])) PrefetchPod(*pod);
      for (const PodPtr& pod : cluster.pods(order[i + kNodesAhead])) PrefetchRequests(*pod);
    }
    Forecast(order[i], stuck, ends);
  }
  return ends;
}

std::optional<Target> TargetFinder::Find(const NodeSet& draining,
                                         const absl::flat_hash_set<std::string>& stuck) {
  what_if_.LiftHoldsOn(draining);
  // Sums say which ends are likely to be enough, and one trial then confirms it.
  if (std::optional<DrainCount> count = DrainCount::For(unit_, what_if_)) {
    std::vector<End> ends = EndsOn(draining, stuck);
    // The pods that may be evicted all go first, so they need no order.
    const auto later = std::ranges::partition(ends, [](const End& end) { return end.seconds > 0; }).begin();
    std::span heap(ends.begin(), later);
    for (const End& end : std::span(later, ends.end())) count->End(**end.pod, end.node);
    for (std::ranges::make_heap(heap, IsLater); !heap.empty() && !count->is_enough();
         heap = heap.first(heap.size() - 1)) {
      std::ranges::pop_heap(heap, IsLater);
      count->End(**heap.back().pod, heap.back().node);
    }
    if (!count->is_enough()) return std::nullopt;
    std::vector<End> helping;
    std::ranges::copy_if(std::span(ends).subspan(heap.size()) | std::views::reverse,
                         std::back_inserter(helping), [&](const End& end) { return count->Helps(end.node); });
    if (std::optional<Target> target = Clear(helping, std::array{helping.size()})) return target;
  }
  return Clear(SortedEndsOn(draining, stuck), {});
}

std::vector<TargetFinder::End> TargetFinder::SortedEndsOn(const NodeSet& nodes,
                                                          const absl::flat_hash_set<std::string>& stuck) {
  std::vector<End> ends = EndsOn(nodes, stuck);
  std::ranges::sort(ends, IsLater);
  std::ranges::reverse(ends);
  return ends;
}

std::vector<RunningPod> TargetFinder::PodsOf(std::span<const End> ends) {
  std::vector<RunningPod> pods;
  pods.reserve(ends.size());
  for (const End& end : ends) pods.push_back({*end.pod, end.node});
  return pods;
}

std::optional<Target> TargetFinder::Clear(std::span<const End> ends, std::span<const size_t> stops) {
  PodRemoval removal(what_if_, PodsOf(ends));
  Target target{.assignments = MinimumOf(unit_, removal.Shortest(unit_.needed, nullptr, stops))};
  if (target.assignments.empty()) return std::nullopt;
  const std::span<const RunningPod> cleared = removal.cleared();
  if (cleared.empty() || ends[cleared.size() - 1].seconds == 0) return target;
  // The last one is needed, if only through a rule that spans nodes.
  target.blockers = BlockersOf(target.assignments, cleared.first(cleared.size() - 1), ends);
  target.blockers.push_back(cleared.back().pod);
  return target;
}

std::vector<PodPtr> TargetFinder::BlockersOf(const Plan& assignments, std::span<const RunningPod> cleared,
                                             std::span<const End> ends) {
  std::vector<PodPtr> blockers;
  AppliedPlan applied(what_if_, assignments);
  for (size_t i = cleared.size(); i-- > 0 && ends[i].seconds > 0;) {
    if (!applied.PutBack(cleared[i])) blockers.push_back(cleared[i].pod);
  }
  return blockers;
}

std::optional<Target> TargetFinder::Confirm(const Plan& assignments) {
  // Only a search can check the placements of subgroups, later stages and members beside bound ones.
  if (assignments.size() != unit_.needed || !unit_.gang->root.subgroups.empty() || unit_.has_later_stages ||
      !unit_.placed.empty())
    return std::nullopt;
  absl::flat_hash_map<std::string_view, const Pod*> members;
  for (const Member& member : unit_.gang->members) {
    if (member.wants_node()) members[member.pod->uid] = member.pod.get();
  }
  Target target{assignments};
  NodeSet nodes;
  for (Assignment& each : target.assignments) {
    const auto member = members.find(each.pod->uid);
    const std::optional<NodeId> node = what_if_.cluster().Find(each.node_name);
    if (!node || member == members.end() || !each.pod->picks.empty() ||
        !SameSchedulingInputs(*member->second, *each.pod))
      return std::nullopt;
    nodes.Add(each.node = *node);
  }
  if (const std::optional<NodeSet> bound = what_if_.BoundAround(target.assignments[0].node)) {
    if (!nodes.Where([&](NodeId node) { return !bound->Contains(node); }).empty()) return std::nullopt;
  }
  what_if_.LiftHoldsOn(nodes);
  const std::vector<End> ends = SortedEndsOn(nodes, {});
  PodRemoval removal(what_if_, PodsOf(ends));
  removal.ClearAll();
  const size_t cleared = what_if_.trial().Checkpoint();
  const bool fits = std::ranges::all_of(target.assignments, [&](const Assignment& each) {
    const bool takes = what_if_.Fits(*each.pod, each.node, nullptr);
    what_if_.trial().AddPod(each.pod, each.node);
    return takes;
  });
  what_if_.trial().RollBackTo(cleared);
  if (!fits) return std::nullopt;
  target.blockers = BlockersOf(target.assignments, removal.cleared(), ends);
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
