#include "framework/placement/cycle.h"

#include <algorithm>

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

Decision Faulted(const Unit& unit, const Gang& gang, const Attempt& attempt) {
  return {.rejections = RejectAll(unit, attempt.fault),
          .conditions = {{.pod = std::ranges::find_if(gang.members, &Member::wants_node)->pod,
                          .key = Cat("unit:", unit.key),
                          .plugins = {attempt.faulting_plugin}}}};
}

Verdict::Code PostFilterOutcome(const Decision& decision) {
  if (decision.retry) return Verdict::Code::kError;
  const bool made_room =
      std::ranges::any_of(decision.nominations, [](const Nomination& each) { return !each.node.empty(); });
  return made_room ? Verdict::Code::kSuccess : Verdict::Code::kUnschedulable;
}

}  // namespace

Decision Cycle::Decide(const Unit& unit, const Profile& profile) {
  const uint64_t first_step = picker_.steps();
  Trial without_weaker_holds(cluster_);
  holds_.LiftFor(unit, without_weaker_holds);
  Decision decision{.awaits_advice = true};
  if (Consult(unit, profile)) {
    if (!unit.gang) lone_.Add({.pod = unit.ready[0]});
    decision = Run(unit, unit.gang ? *unit.gang : lone_, profile);
    lone_.members.clear();
    lone_.root.members.clear();
    for (const auto& hook : profile.advisors) hook->Decided(unit);
  }
  decision.steps = picker_.steps() - first_step;
  return decision;
}

void Cycle::Explore(const Unit& unit, const Profile& profile,
                    absl::FunctionRef<void(SearchContext&)> explore) {
  Trial without_weaker_holds(cluster_);
  holds_.LiftFor(unit, without_weaker_holds);
  SearchContext context = NewSearchContext(profile);
  explore(context);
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
          .max_backtracking = kBacktrackingSteps + (kBacktrackingStepsPerNode * cluster_.nodes().count())};
}

Decision Cycle::Run(const Unit& unit, const Gang& gang, const Profile& profile) {
  SearchContext context = NewSearchContext(profile);
  GroupSearch search(context, unit, gang);
  Decision decision{.plan = search.Run(nullptr)};
  const auto is_real = [](const Assignment& each) { return !each.pod->expected; };
  if (!decision.plan.empty() && !unit.ready.empty() && std::ranges::none_of(decision.plan, is_real))
    return RunBeside(std::move(decision.plan), unit, gang, profile);
  if (!decision.plan.empty()) return decision;
  if (!search.closest().fault.passed()) return Faulted(unit, gang, search.closest());

  const bool exhausted = context.out_of_steps();
  Failure failure = DiagnoseFailure(context, unit, gang, std::move(search.closest()));
  std::vector<size_t> concerned;
  concerned.reserve(profile.placement_generate.size());
  for (const auto& hook : profile.placement_generate) concerned.push_back(hook.index);
  const bool lacks_room = failure.misses.empty() || failure.FirstUnfit() != nullptr;
  std::string addendum;
  if (lacks_room && !exhausted && !unit.ready.empty() && cluster_.nodes().count() > 0) {
    addendum = BlameHolds(unit, gang, profile);
    const TimePoint began = std::chrono::steady_clock::now();
    const std::string more = RunPostFilter(unit, gang, profile, failure, decision, concerned);
    ObservePoint(TimedPoint::kPostFilter, profile.scheduler_name, PostFilterOutcome(decision),
                 std::chrono::steady_clock::now() - began);
    addendum += Cat(addendum.empty() || more.empty() ? "" : " ", more);
  }
  decision.rejections = ExplainFailure(unit, failure, addendum);
  if (const Miss* unfit = failure.FirstUnfit())
    decision.rejecting_plugins = unfit->diagnosis->rejecting_plugins;

  decision.conditions = std::move(failure.conditions);
  const bool has_promise =
      !decision.nominations.empty() || (!unit.ready.empty() && holds_.Find(unit.ready[0]->uid) != nullptr);
  for (WaitCondition& condition : decision.conditions) {
    // A pod with a hold, or one that a placement refused, cannot share a condition with identical pods.
    if (has_promise || (!unit.gang && !failure.refusals.empty()))
      condition.key = Cat("pod:", condition.pod->uid);
    if (condition.wants_node) std::ranges::copy(concerned, std::back_inserter(condition.plugins));
  }
  return decision;
}

Decision Cycle::RunBeside(Plan placeholders, const Unit& unit, const Gang& whole, const Profile& profile) {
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
  Decision decision = Run(rest, gang, profile);
  std::ranges::move(placeholders, std::back_inserter(decision.plan));
  return decision;
}

std::string Cycle::BlameHolds(const Unit& unit, const Gang& gang, const Profile& profile) {
  Trial without_them(cluster_);
  if (!holds_.LiftPlaceholdersAgainst(unit, without_them)) return "";
  SearchContext context = NewSearchContext(profile);
  context.max_backtracking = 0;
  const Plan plan = GroupSearch(context, unit, gang).Run(nullptr);
  if (plan.empty()) return "";
  for (const Assignment& assignment : plan) {
    for (const Hold* hold : holds_.PromisedOn(assignment.node_name)) {
      if (!hold->is_placeholder() || !hold->CountsAgainst(unit)) continue;
      const bool may_know = hold->pod->ns == unit.ready[0]->ns;
      return Cat("Room that would do is held for ", may_know ? hold->title : "a gang of another namespace",
                 ".");
    }
  }
  // Through a rule between pods, a hold can keep others off nodes besides its own.
  return "Room that would do is held for another gang.";
}

std::string Cycle::RunPostFilter(const Unit& unit, const Gang& gang, const Profile& profile,
                                 const Failure& failure, Decision& decision, std::vector<size_t>& concerned) {
  const Diagnosis none{.node_count = cluster_.nodes().count()};
  const Miss* unfit = failure.FirstUnfit();
  std::string message;
  for (const auto& hook : profile.post_filter) {
    SearchContext context = NewSearchContext(profile);
    TrialWhatIf what_if(context, unit, gang);
    PostFilterResult result = hook->PostFilter(unit, unfit != nullptr ? *unfit->diagnosis : none, what_if);
    if (result.verdict.code != Verdict::Code::kSkip) concerned.push_back(hook.index);
    std::ranges::move(result.nominations, std::back_inserter(decision.nominations));
    std::ranges::move(result.victims, std::back_inserter(decision.victims));
    std::ranges::move(result.holds, std::back_inserter(decision.holds));
    if (result.verdict.code == Verdict::Code::kError) decision.retry = true;
    // As upstream, a success makes the earlier plugins' failures beside the point.
    if (result.verdict.code == Verdict::Code::kSuccess) message.clear();
    if (!message.empty() && !result.verdict.message.empty()) message += message.ends_with('.') ? " " : ", ";
    message += result.verdict.message;
    if (result.verdict.code == Verdict::Code::kSuccess) break;
  }
  return message;
}

}  // namespace muster
