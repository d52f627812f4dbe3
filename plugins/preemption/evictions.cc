#include "plugins/preemption/evictions.h"

#include <absl/container/flat_hash_set.h>

#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "framework/cluster/hold_ledger.h"

namespace muster {
namespace {

constexpr EventRecorder::Kind kPreempted{"Normal", "Preempted", "Preempting"};
// Longer than the evictor's pause after a failure.
constexpr Duration kSweepInterval = std::chrono::seconds(10);
constexpr int kMostSweeps = 60;

const metrics::Counter kAttempts =
    metrics::Counters("scheduler_preemption_attempts_total", "Searches for pods to preempt.").With();
const metrics::Histogram kVictimCounts =
    metrics::Histograms("scheduler_preemption_victims", "Pods that one preemption chose.", {},
                        metrics::Exponential(1, 2, 7))
        .With();

Evictor::Cause CauseOf(const Unit& unit, const Sentence& sentence) {
  const PodPtr& pod = unit.ready[0];
  const std::string& scheduler = pod->spec.scheduler_name.text();
  Evictor::Cause cause{
      .reason = "PreemptionByScheduler", .event = &kPreempted, .related = pod, .unit_key = unit.key};
  if (unit.gang) {
    cause.message = Cat(scheduler, ": preempting to accommodate a higher priority gang");
    cause.note = Cat("Preempted by the gang of pod ", pod->uid);
  } else {
    cause.message = Cat(scheduler, ": preempting to accommodate a higher priority pod");
    cause.note = Cat("Preempted by pod ", pod->uid, " on node ", sentence.seats[0].node.text());
  }
  return cause;
}

}  // namespace

void CountPreemptionAttempt() { kAttempts.Add(); }

Evictions::Evictions(PluginHost& host) : host_(host), evictor_(host.shared().Get<Evictor>(host)) {}

PostFilterResult Evictions::Start(const Unit& unit, const Sentence& sentence) {
  const Evictor::Cause cause = CauseOf(unit, sentence);
  Evictor::Cause with_group = cause;
  with_group.note += ", along with the members that need it or that it needs";
  const absl::flat_hash_set<PodPtr> fallen(sentence.fallen.begin(), sentence.fallen.end());
  for (const PodPtr& victim : sentence.victims) {
    // Also those that are leaving already. The differential test reads this line.
    if (log::Verbose(2))
      log::Info("Chose a victim", {{"preemptor", unit.ready[0]->Key()}, {"victim", victim->Key()}});
    evictor_.Evict(victim, fallen.contains(victim) ? with_group : cause);
  }
  kVictimCounts.Observe(static_cast<double>(sentence.victims.size()));
  // One that was only on its way to a node may be placed anew, and is no victim then.
  std::vector<PodPtr> bound;
  std::ranges::copy_if(sentence.fallen, std::back_inserter(bound), &Pod::bound);
  absl::flat_hash_set<std::string> uids;
  for (const PodPtr& pod : bound) uids.insert(pod->uid);
  if (!bound.empty())
    SweepLater(remains_.insert(remains_.end(), {std::move(bound), std::move(uids), with_group}));

  PostFilterResult result{Verdict::Success(), sentence.seats};
  absl::flat_hash_set<Symbol> nodes;
  for (const Nomination& seat : sentence.seats) {
    if (!nodes.insert(seat.node).second) continue;
    // The room that lower pods were promised there may be gone.
    for (PodPtr& outranked : host_.holds().PromisedBelow(unit.priority, seat.node)) {
      if (host_.holds().Find(outranked->uid)->owner != unit.key)
        result.nominations.push_back({std::move(outranked), Symbol()});
    }
  }
  return result;
}

bool Evictions::HasRegrouped(const Pod& survivor, const absl::flat_hash_set<std::string>& fallen) {
  const Unit* gang = host_.GangOf(survivor);
  return gang != nullptr && gang->needed == 0 && std::ranges::any_of(gang->placed, [&](const PodPtr& member) {
           return !fallen.contains(member->uid);
         });
}

void Evictions::SweepLater(std::list<Remains>::iterator remains) {
  remains->timer = host_.loop().After(kSweepInterval, [this, remains] {
    std::erase_if(remains->pods, [&](const PodPtr& pod) {
      const PodPtr now = host_.FindPod(pod->ns, pod->name);
      return !now || now->uid != pod->uid || now->terminating || HasRegrouped(*now, remains->members);
    });
    if (remains->pods.empty() || !host_.leading() || ++remains->tries > kMostSweeps) {
      remains_.erase(remains);
      return;
    }
    for (const PodPtr& pod : remains->pods) evictor_.Evict(pod, remains->cause);
    SweepLater(remains);
  });
}

}  // namespace muster
