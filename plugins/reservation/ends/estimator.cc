#include "plugins/reservation/ends/estimator.h"

#include <algorithm>

#include "base/text.h"
#include "framework/victims/victim_policy.h"

namespace muster::reservation {

Estimator::Estimator(PluginHost& host)
    : host_(host),
      protections_(host.shared().Get<Protections>(host)),
      evictor_(host.shared().Get<Evictor>(host)),
      limits_(host),
      forecaster_(host) {}

void Estimator::OnPodChanged(const PodPtr& before, const PodPtr& after) {
  if (forecaster_.OnPodChanged(before, after)) {
    const int64_t start = before->StartOr(now());
    if (const int64_t stop = limits_.Of(*before).EndFrom(start); stop < kNever && stop > start)
      forecaster_.AddUseOfLimit(static_cast<double>(now() - start) / static_cast<double>(stop - start));
  }
  if (before && !after) limits_.ForgetBackfill(*before);
}

Verdict Estimator::Measure(Unit& unit) const {
  if (unit.ready.empty()) return Verdict::Success();
  // Members that are still to come have no start from which a limit could count.
  const bool starts_at_once = unit.needed <= unit.ready.size() && !unit.has_later_stages;
  RunLength run{.is_limit = true, .deadline = 0};
  const int64_t time = now();
  bool finishes = true;
  for (const PodPtr& pod : unit.ready) {
    TimeLimit limit = limits_.Of(*pod);
    if (!limit.defect.empty())
      return Verdict::Invalid(unit.gang ? Cat("member ", pod->name, ": ", limit.defect) : limit.defect);
    if (!starts_at_once) limit.seconds = kNever;
    run.is_limit = run.is_limit && limit.exists();
    run.seconds = std::max(run.seconds, std::max(limit.EndFrom(time), time) - time + GraceOf(*pod));
    run.deadline = std::max(run.deadline, std::max(limit.deadline, time) + GraceOf(*pod));
    finishes = finishes && pod->spec.runs_to_completion;
  }
  unit.run = run.is_limit ? run : finishes ? forecaster_.LengthOf(unit.ready) : RunLength{.seconds = kNever};
  return Verdict::Success();
}

int64_t Estimator::EndOf(const RunLength& run, int64_t start) const {
  if (run.is_limit) return std::max(std::min(start + run.seconds, run.deadline), start + 1);
  return start + (run.seconds >= kNever ? kNever : forecaster_.TotalAfter(run, 0));
}

bool Estimator::MayEnforce(const Pod& pod) const {
  return !evictor_.forbidden() && !protections_.is_admitted(pod) && !protections_.is_non_preemptible(pod);
}

bool Estimator::MustKeepLimit(const Unit& unit) const {
  return unit.run.is_limit && std::ranges::all_of(unit.ready, [&](const PodPtr& pod) {
           const TimeLimit limit = limits_.Of(*pod);
           return limit.declared ? MayEnforce(*pod) : limit.is_enforced;
         });
}

End Estimator::EndOf(const Pod& running, int64_t now) const {
  if (running.terminating) {
    if (IsStuck(running, now)) return {};
    const int64_t at = running.grace_ends_at + (now < running.grace_ends_at ? 0 : kSecondsUntilStuck);
    return {.at = at, .is_limit = true, .review_at = at};
  }
  const std::optional<Backfilled> backfilled = limits_.BackfillOf(running);
  const int64_t start = std::min(std::max(running.StartOr(now), backfilled ? backfilled->at : 0), now);
  const int64_t grace = GraceOf(running);
  const TimeLimit limit = limits_.Of(running);
  int64_t stop = limit.EndFrom(start);
  if (backfilled && MayEnforce(running)) {
    if (now > start + backfilled->seconds)
      return {.at = now + grace + 1, .is_limit = true, .overstays = true};
    stop = std::min(stop, start + backfilled->seconds);
    if (now == stop) return {.at = now + grace + 1, .is_limit = true, .review_at = now + 1};
  }
  if (stop < kNever && now < stop + grace)
    return {.at = stop + grace, .is_limit = true, .review_at = now <= stop ? stop + 1 : stop + grace};
  if (stop >= kNever && !running.spec.runs_to_completion) return {};
  // Kubelets and controllers take a moment to act on a deadline.
  const int64_t at = stop < kNever && now < stop + grace + kSecondsUntilStuck
                         ? stop + grace + kSecondsUntilStuck
                         : start + forecaster_.TotalAfter(forecaster_.LengthOf(running), now - start);
  return {.at = at, .review_at = at};
}

}  // namespace muster::reservation
