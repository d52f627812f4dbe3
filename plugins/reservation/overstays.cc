#include "plugins/reservation/overstays.h"

#include <algorithm>
#include <ranges>

#include "framework/holds/hold_ledger.h"
#include "framework/plugin/scheduler_internals.h"

namespace muster::reservation {

bool AwaitsOnlyOverstays(const Target& target) {
  return !target.blockers.empty() &&
         std::ranges::all_of(target.blockers, [](const EndIndex::Entry& each) { return each.end.overstays; });
}

bool EvictOverstays(Waiter& waiter, const Target& target, TimeLimits& limits, Evictor& evictor,
                    PluginHost& host) {
  static constexpr EventRecorder::Kind kOverstayed{"Warning", "TimeLimitExceeded", "Evicting"};
  const Unit& unit = *waiter.unit;
  const auto is_leaving = [&](const PodPtr& victim) {
    const PodPtr pod = host.FindPod(victim->ns, victim->name);
    return pod && pod->uid == victim->uid && evictor.IsLeaving(*pod) &&
           !IsStuck(*pod, absl::ToUnixSeconds(host.loop().WallNow()));
  };
  if (std::ranges::any_of(waiter.victims, is_leaving)) return true;
  std::vector<Evictor::Victims> groups;
  absl::flat_hash_set<const Unit*> gangs;
  for (const EndIndex::Entry& each : target.blockers) {
    const Unit* gang = host.GangOf(*each.pod);
    if (gang == nullptr || (gang->gang && AreIndependent(*gang->gang))) {
      groups.push_back({each.pod});
    } else if (gangs.insert(gang).second) {
      groups.push_back(gang->placed);
    }
  }
  for (const Evictor::Victims& group : groups) {
    const auto must_stay = [&](const PodPtr& pod) {
      return !limits.BackfillOf(*pod) || pod->spec.priority > unit.priority;
    };
    if (std::ranges::none_of(group, must_stay)) continue;
    for (const PodPtr& pod : group) limits.Pardon(*pod);
    return false;
  }
  waiter.victims.clear();
  std::ranges::copy(groups | std::views::join, std::back_inserter(waiter.victims));
  const HoldLedger& holds = host.internals().holds();
  evictor.Evict(
      std::move(groups),
      {.scheduler = unit.ready[0]->spec.scheduler_name,
       .reason = "PreemptionByScheduler",
       .message = "the pod has run past its muster.sched/time-limit, in room that is reserved",
       .event = &kOverstayed,
       .note = "Evicted: it took reserved room on its muster.sched/time-limit, has run past that, and "
               "is all that keeps the planned job from starting",
       .group_note = ", along with the rest of its gang",
       .preemptor = unit.ready[0],
       .stands = [&holds, key = unit.key] { return holds.HasReservation(key); },
       .unit_key = unit.key});
  return true;
}

}  // namespace muster::reservation
