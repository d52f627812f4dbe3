#include "plugins/consolidation/search/move_search.h"

#include <algorithm>

#include "framework/victims/victim_policy.h"
#include "plugins/consolidation/search/subsets.h"

namespace muster::consolidation {
namespace {

bool FitsOnceTerminatingPodsAreGone(Relocation& relocation, const Slots& slots) {
  WhatIf& what_if = relocation.what_if();
  const int64_t now = absl::ToUnixSeconds(relocation.movers().sources().host.loop().WallNow());
  std::vector<RunningPod> leaving;
  slots.suitable().ForEach([&](NodeId node) {
    for (const PodPtr& pod : what_if.cluster().pods(node)) {
      if (pod->terminating && !IsStuck(*pod, now)) leaving.push_back({pod, node});
    }
    relocation.Spend(what_if.cluster().pods(node).size());
  });
  PodRemoval removal(what_if, std::move(leaving));
  removal.ClearAll();
  return what_if.PlaceUnit(nullptr).size() >= relocation.job().needed;
}

std::optional<Proposal> Search(Relocation& relocation) {
  const Unit& job = relocation.job();
  Quotas* quotas = relocation.movers().sources().quotas.active;
  QuotaCheck* quota = quotas != nullptr ? quotas->CheckOf(job) : nullptr;
  if (quota != nullptr && !quota->Check().passed()) return std::nullopt;
  const Slots slots(relocation);
  if (!slots.HasEnoughInAll()) return std::nullopt;
  Bounds bounds;
  // The rest of the budget is for the nodes that have been looked at by then.
  const uint64_t last_step = relocation.steps() + (kStepsPerMoveSearch * 2 / 3);
  slots.suitable().ForEach([&](NodeId node) {
    if (const std::optional<Cost> cost = relocation.steps() < last_step ? slots.BoundOn(node) : std::nullopt)
      bounds.emplace_back(*cost, node);
  });
  if (bounds.empty() || FitsOnceTerminatingPodsAreGone(relocation, slots)) return std::nullopt;
  std::ranges::sort(bounds);
  return SearchSubsets(relocation, slots, bounds, SearchNodeByNode(relocation, slots, bounds));
}

}  // namespace

bool MayMoveFor(const Unit& job) {
  return job.needed > 0 && !job.ready.empty() && !job.holds_out_until &&
         (!job.gang || std::ranges::none_of(job.gang->members, &Member::guessed));
}

std::optional<MovePlan> FindMove(const Unit& job, const Movers::Sources& sources, WhatIf& what_if,
                                 uint64_t& steps) {
  Movers movers(sources, job);
  Relocation relocation(job, movers, what_if, what_if.steps() + kStepsPerMoveSearch);
  std::optional<Proposal> proposal = Search(relocation);
  steps += relocation.steps();
  if (!proposal) return std::nullopt;
  MovePlan plan{.job = std::move(proposal->job)};
  for (size_t i = 0; i < proposal->movers.size(); ++i) {
    const Mover& mover = movers[proposal->movers[i]];
    MovePlan::Group& group = plan.groups.emplace_back();
    if (mover.replacements.entry) group.queue = mover.replacements.queue;
    for (size_t member = 0; member < mover.pods.size(); ++member) {
      const auto place = std::ranges::find(proposal->destinations[i], mover.replacements.ready[member]->uid,
                                           [](const Assignment& each) { return each.pod->uid; });
      group.steps.push_back({mover.pods[member].pod, *place});
    }
  }
  return plan;
}

}  // namespace muster::consolidation
