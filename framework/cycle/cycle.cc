#include "framework/cycle/cycle.h"

#include <algorithm>

#include <absl/functional/function_ref.h>
#include <absl/strings/str_join.h>

#include "base/log.h"
#include "base/text.h"
#include "framework/cycle/condition_list.h"
#include "framework/cycle/member_order.h"
#include "framework/cycle/score_log.h"
#include "framework/cycle/trial_what_if.h"

namespace muster {
namespace {

// Narrows `placements` through each plugin in turn. On a rejection, `rejecting` is the plugin's index.
Verdict GeneratePlacements(const Unit& unit, const Profile& profile, const ClusterState& cluster,
                           std::vector<Placement>& placements, size_t& rejecting) {
  for (const auto& hook : profile.placement_generate) {
    rejecting = hook.index;
    std::vector<Placement> narrowed;
    for (Placement& parent : placements) {
      Verdict verdict = hook->GeneratePlacements(unit, parent, cluster, narrowed);
      if (!verdict.passed()) return verdict;
      if (verdict.code == Verdict::Code::kSkip) narrowed.push_back(std::move(parent));
    }
    if (narrowed.empty())
      return Verdict::Unschedulable(Cat(profile.plugins[hook.index].name, " found no placement"));
    placements = std::move(narrowed);
  }
  return Verdict::Success();
}

Verdict FaultOf(const PreparedPod& prepared, const Diagnosis& diagnosis) {
  if (!prepared.verdict().passed()) return prepared.verdict().does_not_fit() ? Verdict() : prepared.verdict();
  for (const Diagnosis::Cause& cause : diagnosis.causes) {
    if (!cause.verdict.does_not_fit()) return cause.verdict;
  }
  return {};
}

// A member may need a later one beside it, so those that missed go again while others get placed after them.
// `place` is told whether the member is the last that will be tried.
void PlaceInRounds(std::span<const PodPtr> members, absl::FunctionRef<bool(const PodPtr&, bool)> place,
                   absl::FunctionRef<bool()> out_of_steps, Attempt& attempt) {
  std::vector<PodPtr> earlier_misses;
  for (std::span<const PodPtr> round = members; !round.empty(); round = earlier_misses) {
    bool placed_after_a_miss = false;
    attempt.misses.clear();
    for (const PodPtr& pod : round) {
      attempt.out_of_steps = out_of_steps();
      if (attempt.out_of_steps) return;
      if (place(pod, &pod == &round.back() && attempt.unplaced.empty())) {
        placed_after_a_miss = !attempt.unplaced.empty();
      } else {
        attempt.unplaced.push_back(pod);
      }
    }
    earlier_misses.clear();
    if (placed_after_a_miss) earlier_misses.swap(attempt.unplaced);
  }
}

size_t Quorum(const Unit& unit) { return std::max<size_t>(unit.Needed(), 1); }

}  // namespace

Decision Cycle::Decide(const Unit& unit, const Profile& profile) {
  const uint64_t first_step = picker_.steps();
  const Search search{unit, profile, first_step + step_budget_};
  Trial without_weaker_holds(cluster_);
  holds_.LiftFor(unit.key, unit.priority, without_weaker_holds);
  const bool advised = Consult(search);
  Decision decision = advised ? Run(search) : Decision{.awaits_advice = true};
  if (advised) {
    for (const auto& hook : profile.advisors) hook->Decided(unit);
  }
  decision.steps = picker_.steps() - first_step;
  return decision;
}

bool Cycle::Consult(const Search& search) {
  const Unit& unit = search.unit;
  for (const auto& hook : search.profile.advisors) {
    bool content = true;
    for (const PodPtr& pod : unit.ready) {
      content &= hook->Consult(unit, *pod, [&] {
        PreparedPod prepared(*pod, search.profile, cluster_);
        return picker_.Feasible(prepared, unit.ready.size() > 1);
      });
    }
    if (!content) return false;
  }
  return true;
}

Decision Cycle::Run(const Search& search) {
  const Unit& unit = search.unit;
  const Profile& profile = search.profile;
  Decision decision;
  std::vector<Placement> placements(1);
  size_t rejecting = 0;
  if (const Verdict verdict = GeneratePlacements(unit, profile, cluster_, placements, rejecting);
      !verdict.passed()) {
    decision.rejections = RejectAll(unit, verdict);
    decision.conditions.push_back({.pod = unit.ready[0],
                                   .key = Cat("unit:", unit.key),
                                   .wants_node = verdict.does_not_fit(),
                                   .plugins = {rejecting}});
    return decision;
  }

  Attempt best = BestAttempt(search, placements);
  if (best.plan.size() >= Quorum(unit)) {
    decision.plan = std::move(best.plan);
  } else {
    const std::vector<size_t> concerned = RunPostFilter(search, best, decision);
    decision.conditions = std::move(best.conditions);
    const bool has_promise = !decision.nominations.empty() || holds_.Find(unit.ready[0]->uid) != nullptr;
    for (WaitCondition& condition : decision.conditions) {
      // Room that is kept for one pod sets it apart from its look-alikes.
      if (has_promise) condition.key = Cat("pod:", condition.pod->uid);
      if (!condition.wants_node) continue;
      for (const auto& hook : profile.placement_generate) condition.plugins.push_back(hook.index);
      std::ranges::copy(concerned, std::back_inserter(condition.plugins));
    }
  }
  return decision;
}

Attempt Cycle::BestAttempt(const Search& search, const std::vector<Placement>& placements) {
  const Unit& unit = search.unit;
  const std::vector<PodPtr> members = LargestFirst(unit.ready);
  const bool compare = placements.size() > 1 && !search.profile.placement_score.empty();

  Attempt best;
  const Placement* best_placement = nullptr;
  bool out_of_steps = false;
  for (const Placement& placement : placements) {
    Attempt attempt = TryOrders(search, members, placement, compare);
    out_of_steps = attempt.out_of_steps;
    if (best_placement == nullptr ||
        std::pair(attempt.plan.size(), attempt.score) > std::pair(best.plan.size(), best.score)) {
      best = std::move(attempt);
      best_placement = &placement;
    }
    if (out_of_steps || (!compare && best.plan.size() == members.size())) break;
  }
  if (best.plan.size() >= Quorum(unit)) return best;
  if (out_of_steps) {
    best.out_of_steps = true;
    best.conditions = {{.pod = members[0], .key = Cat("unit:", unit.key), .wants_node = true}};
    return best;
  }
  // Explaining costs a pass over the nodes for each kind of miss, so only the closest failure is run again.
  return Try({unit, search.profile, picker_.steps() + step_budget_}, members, *best_placement, true, false);
}

Attempt Cycle::TryOrders(const Search& search, std::span<const PodPtr> members, const Placement& placement,
                         bool score) {
  Attempt attempt = Try(search, members, placement, false, score);
  const auto alike = [&](const PodPtr& pod) { return pod->spec == members[0]->spec; };
  if (attempt.plan.size() >= Quorum(search.unit) || attempt.plan.empty() || attempt.out_of_steps ||
      std::ranges::all_of(members, alike)) {
    return attempt;
  }
  // Those that were placed may have taken the only room for the others.
  for (const bool missed_first : {true, false}) {
    const std::vector<PodPtr> order =
        missed_first ? MissedFirst(attempt) : FewestNodesFirst(members, search.profile, cluster_, picker_);
    if (std::ranges::equal(order, members)) continue;
    Attempt other = Try(search, order, placement, false, score);
    if (other.plan.size() >= Quorum(search.unit) || other.out_of_steps) return other;
  }
  return attempt;
}

Attempt Cycle::Try(const Search& search, std::span<const PodPtr> members, const Placement& placement,
                   bool explain, bool score) {
  const NodePicker::Area area =
      placement.nodes ? NodePicker::Area{&*placement.nodes, ++areas_made_} : NodePicker::Area{};
  Attempt attempt;
  ConditionList conditions;
  Trial trial(cluster_);
  const auto place = [&](const PodPtr& pod, bool is_last) {
    PreparedPod prepared(*pod, search.profile, cluster_);
    const std::optional<NodeId> node = PickNode(prepared, *pod, area);
    if (node && log::Verbose(kScoreVerbosity)) LogScores(*pod, search.profile, prepared, area.nodes);
    if (explain) {
      std::shared_ptr<const Diagnosis> diagnosis = node ? nullptr : picker_.Diagnose(prepared, area);
      conditions.Add(pod, prepared, diagnosis.get());
      if (!node) attempt.misses.push_back({pod, FaultOf(prepared, *diagnosis), diagnosis});
    }
    if (!node) return false;
    attempt.plan.push_back({pod, *node, cluster_.node(*node).name, prepared.TakeStates()});
    // Nobody would look at the last member.
    if (score || !is_last) trial.AddPod(pod, *node);
    return true;
  };

  PlaceInRounds(members, place, [&] { return picker_.steps() > search.last_step; }, attempt);
  attempt.conditions = conditions.Take();
  if (!score || attempt.plan.size() < Quorum(search.unit)) return attempt;
  for (const auto& hook : search.profile.placement_score) {
    const int64_t points = hook->ScorePlacement(search.unit, placement, attempt.plan, cluster_);
    attempt.score += hook.weight * std::clamp<int64_t>(points, 0, kMaxScore);
  }
  return attempt;
}

std::optional<NodeId> Cycle::PickNode(PreparedPod& prepared, const Pod& pod, const NodePicker::Area& area) {
  if (prepared.pinned()) {
    // Its scores could need counters of their own, and there is seldom a choice to make.
    NodeSet nodes = picker_.Feasible(prepared, false);
    if (area.nodes != nullptr) nodes.Intersect(*area.nodes);
    std::optional<NodeId> only;
    if (nodes.Count() == 1) nodes.ForEach([&](NodeId node) { only = node; });
    if (only || nodes.empty()) return only;
  }
  if (prepared.verdict().passed()) prepared.PrepareScores();
  // Room was made or kept for the pod on its nominated node, so that wins unscored.
  if (const Hold* promise = holds_.Find(pod.uid)) {
    const std::optional<NodeId> node = cluster_.Find(promise->node);
    if (node && (area.nodes == nullptr || area.nodes->Contains(*node)) &&
        picker_.PickUncached(prepared, NodeSet(*node))) {
      return node;
    }
  }
  return picker_.Pick(prepared, area);
}

std::vector<size_t> Cycle::RunPostFilter(const Search& search, const Attempt& attempt, Decision& decision) {
  const auto unfit =
      std::ranges::find_if(attempt.misses, [](const Miss& miss) { return miss.fault.passed(); });
  std::vector<std::string> messages;
  std::vector<size_t> concerned;
  for (const auto& hook : search.profile.post_filter) {
    if (unfit == attempt.misses.end() || cluster_.nodes().count() == 0) break;
    TrialWhatIf what_if(cluster_, search.profile, profiles_);
    PostFilterResult result = hook->PostFilter(search.unit, *unfit->diagnosis, what_if);
    picker_.CountPodsPrepared(what_if.fit_checks());
    if (result.verdict.code != Verdict::Code::kSkip) concerned.push_back(hook.index);
    std::ranges::move(result.nominations, std::back_inserter(decision.nominations));
    if (result.verdict.code == Verdict::Code::kError) decision.retry = true;
    // As upstream, a success makes the earlier plugins' failures beside the point.
    if (result.verdict.code == Verdict::Code::kSuccess) messages.clear();
    if (!result.verdict.message.empty()) messages.push_back(std::move(result.verdict.message));
    if (result.verdict.code == Verdict::Code::kSuccess) break;
  }
  decision.rejections = ExplainFailure(search.unit, attempt, absl::StrJoin(messages, ", "));
  return concerned;
}

}  // namespace muster
