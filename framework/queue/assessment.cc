#include "framework/queue/assessment.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "base/text.h"
#include "framework/placement/rejections.h"

namespace muster {
namespace {

bool IsRefused(const Pod& pod) { return !pod.defect.empty() && pod.spec.gates.empty(); }

bool PassesPreEnqueue(const QueuedUnit::Member& member, Assessment& assessment) {
  // Only a change to the pod can help, so it waits for no event.
  if (IsRefused(*member.pod)) {
    assessment.rejections.push_back({member.pod, Verdict::Code::kInvalid, member.pod->defect});
    return false;
  }
  for (const auto& hook : member.profile->pre_enqueue) {
    const Verdict verdict = hook->PreEnqueue(*member.pod);
    if (verdict.passed()) continue;
    // A gated pod can be helped only by its own update, so it stays out of every index.
    if (!member.pod->spec.gates.empty()) return false;
    if (verdict.code == Verdict::Code::kWait && hook.index == member.profile->gangs.index)
      assessment.awaits_gang = true;
    const Verdict::Code code =
        verdict.code == Verdict::Code::kWait ? Verdict::Code::kUnresolvable : verdict.code;
    assessment.rejections.push_back({member.pod, code, Symbol(verdict.message)});
    assessment.conditions.push_back({member.pod, hook.index});
    return false;
  }
  return true;
}

// Where the member is or is going to; nothing if it has no place.
std::optional<Symbol> PlaceOf(const QueuedUnit::Member& member, const HoldLedger& holds) {
  if (member.pod->bound()) return member.pod->node_name;
  // The ledger also knows a pod that was relabelled into this unit on its way to a node.
  const Hold* hold = holds.Find(member.pod->uid);
  if (hold != nullptr && hold->purpose == Hold::Purpose::kAssumed) return hold->node;
  return member.committed ? std::optional(Symbol()) : std::nullopt;
}

// Fills in the unit's lists and the gang's members. Returns an unplaced member that names another scheduler
// than the others do, or null.
const Pod* SortMembers(const QueuedUnit& queued, const HoldLedger& holds, Assessment& assessment,
                       Gang& gang) {
  Unit& unit = assessment.unit;
  const Profile* any_profile = nullptr;
  const Pod* stranger = nullptr;
  for (const auto& [name, member] : queued.members) {
    if (any_profile == nullptr) any_profile = member.profile;
    Member described{.pod = member.pod, .rank = static_cast<uint32_t>(gang.members.size())};
    if (std::optional<Symbol> node = PlaceOf(member, holds)) {
      described.state = Member::State::kPlaced;
      described.node = *std::move(node);
      unit.placed.push_back(member.pod);
    } else {
      if (assessment.profile == nullptr) assessment.profile = member.profile;
      if (member.profile == nullptr || member.profile != assessment.profile) stranger = member.pod.get();
      const bool ready = member.profile != nullptr && PassesPreEnqueue(member, assessment);
      if (!ready) described.state = Member::State::kBlocked;
      (ready ? unit.ready : unit.blocked).push_back(member.pod);
    }
    if (queued.is_gang) gang.Add(std::move(described));
  }
  if (assessment.profile == nullptr) assessment.profile = any_profile;
  return stranger;
}

// Completes the unit of an assessment whose members are sorted.
Verdict Describe(const QueuedUnit& queued, const Profile& profile, Gang gang, Unit& unit) {
  const std::vector<PodPtr>& speakers = unit.ready.empty() ? unit.placed : unit.ready;
  if (speakers.empty()) return Verdict::Success();
  unit.priority =
      std::ranges::max(speakers, {}, [](const PodPtr& pod) { return pod->spec.priority; })->spec.priority;
  unit.created_at = std::ranges::min(speakers, {}, &Pod::created_at)->created_at;
  if (!queued.is_gang) return Verdict::Success();
  for (const PodPtr& pod : unit.placed) {
    if (pod->started_at) unit.started_at = std::min(*pod->started_at, unit.started_at.value_or(INT64_MAX));
  }
  Verdict verdict = profile.gangs->Describe(unit, gang);
  for (const Member& member : gang.members) {
    const bool takes_room =
        member.state == Member::State::kExpected || member.state == Member::State::kLaterStage;
    if (takes_room && !member.guessed) unit.priority = std::max(unit.priority, member.pod->spec.priority);
  }
  unit.priority = gang.priority.value_or(unit.priority);
  unit.needed = QuorumOf(gang, gang.root).shortfall;
  unit.has_later_stages = HasLaterStages(gang);
  unit.gang = std::move(gang);
  return verdict;
}

// The members of optional subgroups whose pods are not all there, which must wait for the rest.
struct Incomplete {
  std::vector<MemberId> members;
  // There is one rejection for each ready member.
  std::vector<Rejection> rejections;
  // What the first such subgroup lacks.
  std::string first_lack;
};

void FindIncompleteSubgroups(const Group& group, const Gang& gang, Incomplete& incomplete) {
  for (const Group& subgroup : group.subgroups) {
    const Group* lacking = subgroup.optional ? QuorumOf(gang, subgroup).lacking : nullptr;
    if (lacking == nullptr) {
      FindIncompleteSubgroups(subgroup, gang, incomplete);
      continue;
    }
    const Quorum quorum = QuorumOf(gang, *lacking);
    const int64_t present = quorum.placed + quorum.available;
    const std::string lack =
        Cat(lacking->name, ": ",
            present < lacking->min_count ? Cat(present, " of ", lacking->min_count, " members are ready")
                                         : "too few of its groups are complete");
    const Symbol message(Cat(gang.title, ": ", lack));
    for (const MemberId id : subgroup.members) {
      const Member& member = gang.members[id];
      if (!member.wants_node()) continue;
      if (incomplete.members.empty()) incomplete.first_lack = lack;
      incomplete.members.push_back(id);
      if (member.state == Member::State::kReady)
        incomplete.rejections.push_back({member.pod, Verdict::Code::kWait, message});
    }
  }
}

// Lets the gang go on without its incomplete subgroups. If it cannot, it stays as it was and waits whole, so
// a described gang always keeps a ready or placed member.
Verdict KeepBackIncompleteSubgroups(Gang& gang, Assessment& assessment) {
  Unit& unit = assessment.unit;
  Incomplete incomplete;
  FindIncompleteSubgroups(gang.root, gang, incomplete);
  if (incomplete.members.empty()) return Verdict::Success();

  for (const MemberId id : incomplete.members) gang.members[id].state = Member::State::kBlocked;
  const bool none_left = incomplete.rejections.size() == unit.ready.size() && unit.placed.empty();
  if (none_left || QuorumOf(gang, gang.root).lacking != nullptr) {
    for (const MemberId id : incomplete.members) {
      Member& member = gang.members[id];
      member.state = member.pod->expected ? Member::State::kExpected : Member::State::kReady;
    }
    return Verdict::Wait(std::move(incomplete.first_lack));
  }
  unit.needed = QuorumOf(gang, gang.root).shortfall;
  if (incomplete.rejections.empty()) return Verdict::Success();

  absl::flat_hash_set<const Pod*> blocked;
  for (Rejection& rejection : incomplete.rejections) {
    blocked.insert(rejection.pod.get());
    unit.blocked.push_back(rejection.pod);
    assessment.rejections.push_back(std::move(rejection));
  }
  std::erase_if(unit.ready, [&](const PodPtr& pod) { return blocked.contains(pod.get()); });
  assessment.conditions.push_back({unit.blocked.back(), assessment.profile->gangs.index});
  return Verdict::Success();
}

// If a gang that lacks members has an invalid one, the verdict names it, because waiting will not help.
Verdict BlameRefusedMember(const Unit& unit, Verdict waiting) {
  const auto refused = std::ranges::find_if(unit.blocked, [](const PodPtr& pod) { return IsRefused(*pod); });
  if (refused == unit.blocked.end()) return waiting;
  return Verdict::Invalid(Cat("member ", (*refused)->name, ": ", (*refused)->defect.text()));
}

}  // namespace

Assessment Assess(const QueuedUnit& queued, const HoldLedger& holds) {
  Assessment assessment{.unit = {.key = queued.unit.key, .arrival = queued.unit.arrival}};
  Unit& unit = assessment.unit;
  Gang gang;
  const Pod* stranger = SortMembers(queued, holds, assessment, gang);
  const Profile& profile = *assessment.profile;
  Verdict verdict = Describe(queued, profile, std::move(gang), unit);
  if (stranger != nullptr) {
    verdict =
        Verdict::Invalid(Cat("its members name different schedulers, ", Quoted(profile.scheduler_name.text()),
                             " and ", Quoted(stranger->spec.scheduler_name.text())));
  }
  if (verdict.passed() && unit.gang) {
    verdict = QuorumOf(*unit.gang, unit.gang->root).lacking != nullptr
                  ? Verdict::Wait("too few of its members are ready")
                  : KeepBackIncompleteSubgroups(*unit.gang, assessment);
  }
  if (verdict.code == Verdict::Code::kWait) verdict = BlameRefusedMember(unit, std::move(verdict));
  // Waiting for more members would not help a gang that is refused.
  const auto heed = [&](Verdict refusal) {
    if (!refusal.passed() && (verdict.passed() || verdict.code == Verdict::Code::kWait))
      verdict = std::move(refusal);
  };
  if (Quotas* quotas = profile.quotas->installed) heed(quotas->Assign(unit));
  if (const Planner* planner = profile.plans->installed) heed(planner->Measure(unit));
  if (const QueueManager* manager = profile.queue_manager->installed)
    unit.admissions = manager->AdmissionsOf(unit.ready);
  assessment.passed = verdict.passed();
  if (!assessment.passed && !unit.ready.empty()) {
    if (queued.is_gang) assessment.conditions.push_back({unit.ready[0], profile.gangs.index});
    std::ranges::move(RejectAll(unit, verdict), std::back_inserter(assessment.rejections));
  }
  assessment.gang_verdict = std::move(verdict);
  return assessment;
}

Unit DescribeAsReady(const QueuedUnit& queued) {
  Unit unit{.key = queued.unit.key};
  Gang gang;
  for (const auto& [name, member] : queued.members) {
    unit.ready.push_back(member.pod);
    gang.Add({.pod = member.pod, .rank = static_cast<uint32_t>(gang.members.size())});
  }
  const Profile& profile = *queued.members.begin()->second.profile;
  Describe(queued, profile, std::move(gang), unit);
  if (Quotas* quotas = profile.quotas->installed) quotas->Assign(unit);
  if (const Planner* planner = profile.plans->installed) planner->Measure(unit);
  return unit;
}

Unit SnapshotOf(const QueuedUnit& queued, const HoldLedger& holds, const Profile* reader) {
  Assessment assessment{.unit = {.key = queued.unit.key, .arrival = queued.unit.arrival}};
  Unit& unit = assessment.unit;
  Gang gang;
  SortMembers(queued, holds, assessment, gang);
  const Verdict verdict =
      Describe(queued, assessment.profile != nullptr ? *assessment.profile : *reader, std::move(gang), unit);
  // Of all that keeps a gang waiting, only a lack of members leaves its description whole.
  const bool lacks_members = verdict.code == Verdict::Code::kWait && unit.gang &&
                             QuorumOf(*unit.gang, unit.gang->root).lacking != nullptr;
  if (!verdict.passed() && !lacks_members) unit.gang.reset();
  return std::move(assessment.unit);
}

}  // namespace muster
