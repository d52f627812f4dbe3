#include "framework/victims/preemption_cause.h"

#include <algorithm>

#include "base/text.h"

namespace muster {

Evictor::Cause PreemptionCause(const Unit& preemptor, std::span<const Nomination> nominations, bool reclaims,
                               const HoldLedger& holds) {
  static constexpr EventRecorder::Kind kPreempted{"Normal", "Preempted", "Preempting"};
  std::vector<Nomination> nominees;
  std::ranges::copy_if(nominations, std::back_inserter(nominees),
                       [](const Nomination& each) { return !each.node.empty(); });
  const PodPtr& pod = preemptor.ready[0];
  Evictor::Cause cause{
      .scheduler = pod->spec.scheduler_name,
      .reason = "PreemptionByScheduler",
      .message = Cat("preempting to accommodate a higher priority ", preemptor.gang ? "gang" : "pod"),
      .event = &kPreempted,
      .note = Cat("Preempted by ", preemptor.gang ? "the gang of " : "", "pod ", pod->uid),
      .group_note = ", along with the members that need it or that it needs",
      .preemptor = pod,
      .unit_key = preemptor.key};
  if (preemptor.gang) {
    cause.note_in_namespace = Cat("Preempted by ", preemptor.gang->title);
  } else if (!nominees.empty()) {
    cause.note += Cat(" on node ", nominees[0].node.text());
  }

  if (reclaims) {
    constexpr std::string_view kWhy = ", which reclaims room that this pod's queue has borrowed";
    cause.message = "reclaiming room that the pod's queue has borrowed";
    cause.note += kWhy;
    if (!cause.note_in_namespace.empty()) cause.note_in_namespace += kWhy;
  }
  // This is asked for each victim, so the nominations are checked again only once some promise has ended.
  cause.stands = [&holds, nominees = std::move(nominees), checked_at = std::optional<uint64_t>()]() mutable {
    const auto is_nominated = [&](const Nomination& each) {
      const Hold* hold = holds.Find(each.pod->uid);
      return hold != nullptr && hold->purpose == Hold::Purpose::kNomination;
    };
    if (checked_at != holds.promises_ended() && std::ranges::all_of(nominees, is_nominated))
      checked_at = holds.promises_ended();
    return checked_at == holds.promises_ended();
  };
  return cause;
}

}  // namespace muster
