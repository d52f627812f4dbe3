#include "framework/placement/cycle.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "framework/placement/failure.h"
#include "framework/placement/gang/group_search.h"
#include "framework/placement/rejections.h"
#include "framework/placement/trial_what_if.h"
#include "framework/plugin/profile.h"

namespace muster {
namespace {

// Backtracking gets some tens of milliseconds, and on a large cluster a few more passes over the nodes.
constexpr uint64_t kBacktrackingSteps = 3'000'000;
constexpr uint64_t kBacktrackingStepsPerNode = 20;

bool HasEffects(const Decision& decision) {
  return decision.retry || !decision.nominations.empty() || !decision.victims.empty() ||
         std::ranges::any_of(decision.holds, [](const HoldUpdate& update) { return !update.holds.empty(); });
}

std::unique_ptr<QuotaCheck> OpenQuotaCheck(const Unit& unit, const Profile& profile) {
  Quotas* quotas = profile.quotas->active;
  return quotas != nullptr && unit.entry ? quotas->OpenCheck(unit) : nullptr;
}

Verdict CheckQuota(QuotaCheck* quota) {
  if (quota == nullptr) return Verdict::Success();
  Verdict verdict = quota->Check();
  quota->NoteVerdict();
  return verdict;
}

Verdict::Code PostFilterOutcome(const Decision& decision) {
  if (decision.retry) return Verdict::Code::kError;
  const bool made_room =
      std::ranges::any_of(decision.nominations, [](const Nomination& each) { return !each.node.empty(); });
  return made_room ? Verdict::Code::kSuccess : Verdict::Code::kUnschedulable;
}

}  // namespace

Decision Cycle::Decide(const Unit& unit, const Profile& profile, Terms terms) {
  Call call{.profile = profile, .terms = terms, .quota = OpenQuotaCheck(unit, profile)};
  // Lifting holds can only leave more of the quota.
  const bool is_within_quota = CheckQuota(call.quota.get()).passed();
  if (std::optional<Decision> repeated = is_within_quota ? known_misses_.Repeat(unit, profile) : std::nullopt)
    return *std::move(repeated);

  const uint64_t first_step = picker_.steps();
  Decision decision{.awaits_advice = true};
  Trial without_weaker_holds(cluster_);
  LiftHolds(unit, call, without_weaker_holds);
  Verdict quota = is_within_quota ? Verdict() : CheckQuota(call.quota.get());
  if (!quota.passed() || Consult(unit, profile)) {
    if (!unit.gang) lone_.Add({.pod = unit.ready[0]});
    const Gang& gang = unit.gang ? *unit.gang : lone_;
    decision = quota.passed() ? Run(unit, gang, call) : Refuse(unit, gang, std::move(quota), call);
    lone_.members.clear();
    lone_.root.members.clear();
    for (const auto& hook : profile.advisors) hook->Decided(unit);
  }
  decision.steps = picker_.steps() - first_step;
  without_weaker_holds.RollBackTo(0);
  call.quota.reset();
  if (call.miss && decision.plan.empty()) known_misses_.Add(profile, *std::move(call.miss));
  return decision;
}

void Cycle::LiftHolds(const Unit& unit, Call& call, Trial& trial) {
  call.admitted = holds_.AdmittedNodesOf(unit);
  if (!call.admitted.empty()) {
    // The job got this room in its turn, which its new pods no longer show.
    holds_.LiftFor(unit, trial);
    holds_.LiftReservationsOn(call.admitted, unit, trial);
    return;
  }
  // On a full cluster most holds are reservations on busy nodes, and lifting them would be most of the work.
  // A search that may pause cannot lift any later.
  const bool may_leave_some = unit.gang && holds_.has_placeholders() && call.terms.slicer == nullptr &&
                              !unit.has_later_stages && call.profile.advisors.empty();
  const UnitShape shape = may_leave_some ? ShapeOf(unit, call.profile, cluster_, holds_) : UnitShape();
  if (!may_leave_some || !shape.is_signed || shape.MindsOtherNodes()) {
    holds_.LiftFor(unit, trial);
    return;
  }
  RoomBound::Question question{unit, call.profile, shape};
  for (const auto& hook : call.profile.post_filter) {
    const PostFilterPlugin::Outlook outlook = hook->OutlookOf(unit);
    question.level = std::max(question.level, outlook.awaits_victims ? unit.priority : outlook.clears_below);
  }
  NodeSet nodes = bound_.Open(question);
  if (call.quota)
    nodes.Unite(
        holds_.PromisedNodesOf([&](const Symbol& queue) { return call.quota->SharesQuotaWith(queue); }));
  call.unlifted = holds_.PromisedNodes();
  nodes.Intersect(call.unlifted);
  call.unlifted.Subtract(nodes);
  holds_.LiftFor(unit, nodes, trial);
}

void Cycle::Explore(const Unit& unit, const Profile& profile,
                    absl::FunctionRef<void(SearchContext&)> explore) {
  const std::unique_ptr<QuotaCheck> quota = OpenQuotaCheck(unit, profile);
  Trial without_weaker_holds(cluster_);
  holds_.LiftFor(unit, without_weaker_holds);
  SearchContext context = NewSearchContext(profile);
  explore(context);
}

void Cycle::TryOut(const Unit& unit, const Profile& profile, uint64_t steps,
                   absl::FunctionRef<void(WhatIf&)> trials) {
  Gang lone;
  if (!unit.gang) lone.Add({.pod = unit.ready[0]});
  Explore(unit, profile, [&](SearchContext& context) {
    context.last_step = picker_.steps() + steps;
    TrialWhatIf what_if(context, unit, unit.gang ? *unit.gang : lone);
    trials(what_if);
  });
}

Plan Cycle::Reseat(const Unit& unit, const Profile& profile, Seats seats, bool may_move) {
  std::vector<NodeId> taken;
  for (const auto& [member, node] : seats) taken.push_back(node);
  const NodeSet nodes(taken);
  Plan plan;
  Explore(unit, profile, [&](SearchContext& context) {
    Trial entitled(cluster_);
    holds_.LiftReservationsOn(nodes, unit, entitled);
    if (!nodes.empty())
      plan = GroupSearch(context, unit, *unit.gang).Run(&nodes, std::make_shared<Seats>(std::move(seats)));
    if (plan.empty() && may_move) plan = GroupSearch(context, unit, *unit.gang).Run(nullptr);
  });
  return plan;
}

bool Cycle::Consult(const Unit& unit, const Profile& profile) {
  for (const auto& hook : profile.advisors) {
    bool content = true;
    for (const PodPtr& pod : unit.ready) {
      content &= hook->Consult(unit, *pod, [&] {
        PreparedPod prepared(*pod, profile, cluster_);
        return unit.gang && unit.gang->members.size() > 1
                   ? picker_.Room(prepared, {}, picker_.Scratch(cluster_))
                   : picker_.Feasible(prepared, {});
      });
    }
    if (!content) return false;
  }
  return true;
}

SearchContext Cycle::NewSearchContext(const Profile& profile) {
  return {.cluster = cluster_,
          .holds = holds_,
          .profile = profile,
          .picker = picker_,
          .last_step = picker_.steps() + step_budget_,
          .max_backtracking = kBacktrackingSteps + (kBacktrackingStepsPerNode * cluster_.nodes().count()),
          .bound = &bound_};
}

Decision Cycle::Refuse(const Unit& unit, const Gang& gang, Verdict why, const Call& call) {
  if (call.terms.only_if_it_fits) return {.undiagnosed = true};
  Decision decision;
  std::vector<Verdict> verdicts;
  if (const size_t nodes = cluster_.nodes().count(); nodes > 0 && !unit.ready.empty())
    verdicts = RunPostFilter(unit, gang, {.node_count = nodes, .over_quota = true}, call, decision);
  if (const std::string addendum = AddendumOf(unit, std::nullopt, verdicts); !addendum.empty())
    why.message += Cat(". ", addendum);
  decision.rejections = RejectAll(unit, why);
  decision.awaited_plugins = AwaitedPluginsOf(call.profile, {}, verdicts);
  return decision;
}

Decision Cycle::Run(const Unit& unit, const Gang& gang, Call& call) {
  SearchContext context = NewSearchContext(call.profile);
  context.logs_scores = log::Verbose(kScoreVerbosity);
  GroupSearch search(context, unit, gang);
  Decision decision;
  if (!call.admitted.empty()) decision.plan = GroupSearch(context, unit, gang).Run(&call.admitted);
  if (decision.plan.empty()) decision.plan = search.Run(nullptr);
  const auto is_real = [](const Assignment& each) { return !each.pod->expected; };
  if (!decision.plan.empty() && !unit.ready.empty() && std::ranges::none_of(decision.plan, is_real))
    return RunBeside(std::move(decision.plan), unit, gang, call);
  if (!decision.plan.empty()) return decision;
  Attempt& closest = search.closest();
  if (!closest.fault.passed())
    return {.rejections = RejectAll(unit, closest.fault), .awaited_plugins = {closest.faulting_plugin}};
  if (call.terms.only_if_it_fits) return {.undiagnosed = true};
  const bool exhausted = context.out_of_steps();
  return Explain(unit, gang, DiagnoseFailure(context, unit, gang, std::move(closest)), exhausted, call);
}

Decision Cycle::Explain(const Unit& unit, const Gang& gang, const Failure& failure, bool exhausted,
                        Call& call) {
  const Profile& profile = call.profile;
  const Miss* unfit = failure.FirstUnfit();
  Decision decision;
  std::optional<HoldBlame> blame;
  std::vector<Verdict> verdicts;
  const bool lacks_room = failure.misses.empty() || unfit != nullptr;
  if (lacks_room && !exhausted && !unit.ready.empty() && cluster_.nodes().count() > 0) {
    blame = FindBlame(unit, gang, profile);
    const TimePoint began = std::chrono::steady_clock::now();
    const Diagnosis none{.node_count = cluster_.nodes().count()};
    verdicts = RunPostFilter(unit, gang, unfit != nullptr ? *unfit->diagnosis : none, call, decision);
    ObservePoint(TimedPoint::kPostFilter, profile.scheduler_name, PostFilterOutcome(decision),
                 std::chrono::steady_clock::now() - began);
  }
  decision.rejections = ExplainFailure(unit, failure, AddendumOf(unit, blame, verdicts));
  if (unfit != nullptr) decision.rejecting_plugins = unfit->diagnosis->rejecting_plugins;
  decision.awaited_plugins = AwaitedPluginsOf(profile, failure.rejecting_plugins, verdicts);

  const bool is_current = call.terms.slicer == nullptr || !call.terms.slicer->has_paused();
  if (is_current && verdicts.size() == profile.post_filter.size() && !HasEffects(decision)) {
    if (std::optional<Wording> wording = SharedWordingOf(unit, failure)) {
      call.miss = {unit,
                   *std::move(wording),
                   std::move(blame),
                   std::move(verdicts),
                   decision.rejecting_plugins,
                   failure.rejecting_plugins};
    }
  }
  return decision;
}

Decision Cycle::RunBeside(Plan placeholders, const Unit& unit, const Gang& whole, Call& call) {
  Trial with_them(cluster_);
  for (const Assignment& each : placeholders) {
    // A promised pod is nobody's victim.
    auto promised = std::make_shared<Pod>(*each.pod);
    promised->promised = true;
    with_them.AddPod(std::move(promised), each.node);
  }
  Unit rest = unit;
  Gang& gang = rest.gang.emplace(whole);
  for (Member& member : gang.members) {
    if (member.state == Member::State::kExpected) member.state = Member::State::kSucceeded;
    if (member.state == Member::State::kLaterStage) member.state = Member::State::kLeaving;
  }
  rest.needed = QuorumOf(gang, gang.root).shortfall;
  Decision decision = Run(rest, gang, call);
  std::ranges::move(placeholders, std::back_inserter(decision.plan));
  return decision;
}

std::string Cycle::BlameHolds(const Unit& unit, const Gang& gang, const Profile& profile) {
  const std::optional<HoldBlame> blame = FindBlame(unit, gang, profile);
  return blame ? blame->SayTo(unit) : "";
}

std::optional<HoldBlame> Cycle::FindBlame(const Unit& unit, const Gang& gang, const Profile& profile) {
  if (!holds_.has_placeholders()) return std::nullopt;
  if (!unit.ready.empty() &&
      !bound_.MayFit({unit, profile, ShapeOf(unit, profile, cluster_, holds_), INT32_MIN, true}))
    return std::nullopt;
  Trial without_them(cluster_);
  if (!holds_.LiftPlaceholdersAgainst(unit, without_them)) return std::nullopt;
  SearchContext context = NewSearchContext(profile);
  context.max_backtracking = 0;
  const Plan plan = GroupSearch(context, unit, gang).Run(nullptr);
  if (plan.empty()) return std::nullopt;
  for (const Assignment& assignment : plan) {
    for (const Hold* hold : holds_.PromisedOn(assignment.node_name)) {
      if (hold->is_placeholder() && hold->CountsAgainst(unit)) return HoldBlame{hold->pod->ns, hold->title};
    }
  }
  return HoldBlame();
}

std::vector<Verdict> Cycle::RunPostFilter(const Unit& unit, const Gang& gang, const Diagnosis& diagnosis,
                                          const Call& call, Decision& decision) {
  std::vector<Verdict> verdicts;
  for (const auto& hook : call.profile.post_filter) {
    SearchContext context = NewSearchContext(call.profile);
    TrialWhatIf what_if(context, unit, gang, call.terms.slicer, &call.unlifted);
    PostFilterResult result = hook->PostFilter(unit, diagnosis, what_if);
    decision.reclaims = decision.reclaims || result.reclaims;
    std::ranges::move(result.nominations, std::back_inserter(decision.nominations));
    std::ranges::move(result.victims, std::back_inserter(decision.victims));
    std::ranges::move(result.holds, std::back_inserter(decision.holds));
    const Verdict::Code code = verdicts.emplace_back(std::move(result.verdict)).code;
    if (code == Verdict::Code::kError) decision.retry = true;
    if (code == Verdict::Code::kSuccess) break;
  }
  return verdicts;
}

}  // namespace muster
