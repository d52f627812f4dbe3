#include "framework/queue/assessment.h"

#include <algorithm>

#include "base/text.h"
#include "framework/cycle/attempt.h"

namespace muster {
namespace {

bool PassesPreEnqueue(const QueuedUnit::Member& member, Assessment& assessment) {
  for (const auto& hook : member.profile->pre_enqueue) {
    const Verdict verdict = hook->PreEnqueue(*member.pod);
    if (verdict.passed()) continue;
    // A gated pod can be helped only by its own update, so it stays out of every index.
    if (!member.pod->spec.gates.empty()) return false;
    const Verdict::Code code =
        verdict.code == Verdict::Code::kWait ? Verdict::Code::kUnresolvable : verdict.code;
    assessment.rejections.push_back({member.pod, code, Symbol(verdict.message)});
    assessment.conditions.push_back(
        {.pod = member.pod, .key = Cat("queue:", member.pod->uid), .plugins = {hook.index}});
    return false;
  }
  return true;
}

}  // namespace

Assessment Assess(QueuedUnit& queued, const HoldLedger& holds) {
  Assessment assessment;
  Unit& unit = queued.unit;
  unit = {.key = std::move(unit.key)};
  queued.profile = nullptr;
  const Profile* other_profile = nullptr;
  for (const auto& [name, member] : queued.members) {
    // The ledger also knows a pod that was relabelled into this unit on its way to a node.
    const Hold* hold = member.pod->bound() || member.committed ? nullptr : holds.Find(member.pod->uid);
    if (member.pod->bound() || member.committed || (hold != nullptr && hold->kind == Hold::Kind::kAssumed)) {
      unit.placed.push_back(member.pod);
      continue;
    }
    if (queued.profile == nullptr) queued.profile = member.profile;
    if (member.profile != queued.profile) other_profile = member.profile;
    const bool passes = member.profile != queued.profile || PassesPreEnqueue(member, assessment);
    (passes ? unit.ready : unit.blocked).push_back(member.pod);
  }
  if (queued.profile == nullptr) queued.profile = queued.members.begin()->second.profile;
  if (!unit.ready.empty()) {
    unit.priority =
        std::ranges::max(unit.ready, {}, [](const PodPtr& pod) { return pod->spec.priority; })->spec.priority;
    unit.created_at = std::ranges::min(unit.ready, {}, &Pod::created_at)->created_at;
  }

  Verdict verdict;
  if (queued.is_gang && !(unit.ready.empty() && unit.placed.empty())) {
    Gang gang;
    verdict = queued.profile->gangs->Describe(unit, gang);
    unit.gang = std::move(gang);
  }
  if (other_profile != nullptr) {
    verdict = Verdict::Invalid(Cat("its members name different schedulers, ",
                                   Quoted(queued.profile->scheduler_name.text()), " and ",
                                   Quoted(other_profile->scheduler_name.text())));
  }
  if (verdict.passed()) {
    assessment.ready = !unit.ready.empty() && unit.ready.size() >= unit.Needed();
  } else if (!unit.ready.empty()) {
    assessment.conditions.push_back(
        {.pod = unit.ready[0], .key = Cat("gang:", unit.key), .plugins = {queued.profile->gangs.index}});
    std::ranges::move(RejectAll(unit, verdict), std::back_inserter(assessment.rejections));
  }
  assessment.gang_verdict = std::move(verdict);
  return assessment;
}

}  // namespace muster
