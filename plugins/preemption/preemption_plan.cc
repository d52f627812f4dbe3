#include "plugins/preemption/preemption_plan.h"

#include <algorithm>

#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "framework/holds/hold_ledger.h"
#include "framework/plugin/scheduler_internals.h"

namespace muster::preemption {
namespace {

const metrics::Counter kAttempts =
    metrics::Counters("scheduler_preemption_attempts_total", "Searches for pods to preempt.").With();
const metrics::Counter kReclaimed =
    metrics::Counters("muster_reclaimed_pods_total",
                      "Pods chosen as victims because their queue had borrowed.")
        .With();
const metrics::Histogram kVictimCounts =
    metrics::Histograms("scheduler_preemption_victims", "Pods that one preemption chose.", {},
                        metrics::Exponential(1, 2, 7))
        .With();

// Sorts the victims into lists that go together.
std::vector<Evictor::Victims> GroupsOf(const PreemptionPlan& plan, const Evictor& evictor, PluginHost& host) {
  std::vector<Evictor::Victims> groups = plan.whole_groups;
  absl::flat_hash_set<std::string> grouped;
  for (const Evictor::Victims& group : groups) {
    for (const PodPtr& pod : group) grouped.insert(pod->uid);
  }
  for (Evictor::Victims& group : groups) {
    const Unit* gang = host.GangOf(*group.front());
    const auto goes = [&](const PodPtr& pod) {
      return grouped.contains(pod->uid) || evictor.IsLeaving(*pod);
    };
    if (gang == nullptr || !std::ranges::all_of(gang->placed, goes)) continue;
    // The eviction that is taking these may yet be called off, and would leave them behind.
    for (const PodPtr& pod : gang->placed) {
      if (grouped.insert(pod->uid).second) group.push_back(pod);
    }
  }
  for (const PodPtr& victim : plan.victims) {
    if (!grouped.contains(victim->uid)) groups.push_back({victim});
  }
  return groups;
}

}  // namespace

PostFilterResult ResultOf(const PreemptionPlan& plan, const Unit& unit, const VictimPolicy& policy,
                          const Evictor& evictor, PluginHost& host) {
  if (log::Verbose(2)) {
    // The differential test reads this line, which also lists the victims that are leaving already.
    for (const PodPtr& victim : plan.victims)
      log::Info("Chose a victim", {{"preemptor", unit.ready[0]->Key()}, {"victim", victim->Key()}});
  }
  kVictimCounts.Observe(static_cast<double>(plan.victims.size()));

  PostFilterResult result{Verdict::Success(), plan.nominations, GroupsOf(plan, evictor, host)};
  result.reclaims = policy.reclaim != nullptr;
  if (result.reclaims) {
    const auto stays = [&](const PodPtr& pod) { return !pod->terminating && !evictor.IsLeaving(*pod); };
    kReclaimed.Add(static_cast<double>(std::ranges::count_if(plan.victims, stays)));
  }
  // A victim whose bind has not been sent goes back to the queue, where its nomination would hold the room
  // again.
  for (const PodPtr& victim : plan.victims) {
    if (!victim->bound() && !victim->nominated_node.empty()) result.nominations.push_back({victim, Symbol()});
  }
  absl::flat_hash_set<Symbol> nodes;
  for (const Nomination& nomination : plan.nominations) {
    if (!nodes.insert(nomination.node).second) continue;
    // The room that lower pods were promised there may be gone.
    for (const Hold* hold : host.internals().holds().PromisedOn(nomination.node)) {
      if (!hold->is_placeholder() && !hold->CountsAgainst(unit) && hold->owner != unit.key)
        result.nominations.push_back({hold->pod, Symbol()});
    }
  }
  return result;
}

PostFilterResult NoPreemption(std::string_view why) {
  return {Verdict::Unschedulable(why.empty() ? "" : Cat("preemption: ", why))};
}

void CountPreemptionAttempt() { kAttempts.Add(); }

}  // namespace muster::preemption
