#include "plugins/preemption/candidate_search.h"

#include <algorithm>
#include <vector>

#include "framework/model/limits.h"

namespace muster::preemption {
namespace {

// A slice takes about a tenth of a second, counted in the steps of WhatIf.
constexpr int64_t kStepsOfSlice = 4'000'000;
// This is more than a plain pod spends on a node that is full of pods, so its search is never cut short.
constexpr int64_t kStepsPerCandidate = 8'000;
// What taking one pod off a node costs for each unit of the preemptor's rules, which count that pod.
constexpr int64_t kStepsPerRemoval = 150;
constexpr Duration kPauseBetweenSlices = std::chrono::seconds(1);
// A search that is not resumed for this long is of a pod that has gone, or has found room.
constexpr Duration kForgetSearch = std::chrono::minutes(1);

}  // namespace

CandidateSearch::Found CandidateSearch::Look(const LonePreemptor& preemptor, const NodeSet& nodes,
                                             WhatIf& what_if, Diagnosis& why_not) {
  std::vector<NodeId> order;
  nodes.ForEach([&](NodeId node) { order.push_back(node); });
  if (order.empty()) return {};
  // Each pod starts elsewhere, so that a large cluster's evictions do not all fall on its first nodes.
  std::ranges::rotate(order, order.begin() + static_cast<ptrdiff_t>(
                                                 std::hash<std::string>()(preemptor.pod.uid) % order.size()));
  // Reviewers choose among all candidates, and a costly pod cannot afford to go over the nodes twice.
  if (what_if.ReviewersOf(preemptor.pod).empty() && CostOfRules(preemptor.pod.spec) == 1) {
    bounds_.SetPreemptor(preemptor.policy.priority, what_if.NeedsOf(preemptor.pod));
    Found found = Search(preemptor, order, true, what_if, why_not);
    if (!found.candidates.empty() || !found.finished) return found;
  }
  // The pod is told why each node would not do, which only a trial shows.
  return Search(preemptor, order, false, what_if, why_not);
}

CandidateSearch::Found CandidateSearch::Search(const LonePreemptor& preemptor, std::span<const NodeId> order,
                                               bool use_bounds, WhatIf& what_if, Diagnosis& why_not) {
  const ClusterState& cluster = host_.cluster();
  // Each candidate takes a try for every pod on the node, so a pod with many rules compares fewer.
  const int64_t cost = CostOfRules(preemptor.pod.spec);
  const int64_t usual = std::max(std::ssize(order) * wanted_.percentage / 100, wanted_.absolute);
  const int64_t wanted = std::max<int64_t>(usual / cost, 1);
  int64_t last_step =
      static_cast<int64_t>(what_if.steps()) + std::max(kStepsOfSlice, usual * kStepsPerCandidate);

  VictimsByNode candidates;
  std::vector<NodeId> searched;
  bool any_within_budgets = false;
  int64_t compared = 0;
  std::optional<std::pair<NodeHarm, std::string_view>> best;
  for (const NodeId node : order) {
    if (any_within_budgets && compared >= wanted) break;
    searched.push_back(node);
    const auto name = [&] { return std::string_view(cluster.node(node).name.text()); };
    if (use_bounds) {
      const std::optional<NodeHarm>& least = bounds_.On(node);
      if (!least) continue;
      if (best && (*least == best->first ? name() > best->second : *least > best->first)) {
        ++compared;
        continue;
      }
    }
    last_step -= std::ssize(cluster.pods(node)) * (cost - 1) * kStepsPerRemoval;
    // With enough candidates, the search goes on only for one that overdraws no budget.
    if (auto victims = SelectVictims(preemptor, node, compared < wanted, what_if, why_not)) {
      any_within_budgets = any_within_budgets || victims->budget_violations == 0;
      ++compared;
      if (const auto found = std::pair(NodeHarm::Of(*victims), name()); !best || found < *best) best = found;
      candidates.emplace(name(), *std::move(victims));
    }
    // One node may be left over from the slice before.
    if (searched.size() > 1 && static_cast<int64_t>(what_if.steps()) > last_step) break;
  }
  return {.candidates = std::move(candidates),
          .searched = NodeSet(searched),
          .finished = any_within_budgets || searched.size() == order.size()};
}

CandidateSearch::Found CandidateSearch::Advance(const LonePreemptor& preemptor, NodeSet nodes,
                                                WhatIf& what_if, Diagnosis& why_not) {
  const std::string& uid = preemptor.pod.uid;
  const auto earlier = by_pod_uid_.extract(uid);
  if (earlier) nodes.Subtract(earlier.mapped().done);
  Found found = Look(preemptor, nodes, what_if, why_not);
  found.resumed = !earlier.empty();
  if (earlier) found.searched.Unite(earlier.mapped().done);
  if (found.finished) return found;

  Progress& progress = by_pod_uid_[uid];
  progress.done = found.searched;
  // The best of those that overdraw a budget is tried again, until a better one is found or none is left.
  if (!found.candidates.empty())
    progress.done.Subtract(NodeSet(*host_.cluster().Find(Symbol(LeastHarmful(found.candidates)->first))));
  progress.resume = host_.loop().After(kPauseBetweenSlices,
                                       [this, key = preemptor.policy.preemptor] { host_.RequeueUnit(key); });
  progress.forget = host_.loop().After(kForgetSearch, [this, uid] { by_pod_uid_.erase(uid); });
  return found;
}

}  // namespace muster::preemption
