#include "framework/cycle/cycle.h"

#include <algorithm>
#include <tuple>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_join.h>

#include "base/text.h"

namespace muster {
namespace {

class TrialWhatIf final : public WhatIf {
 public:
  TrialWhatIf(ClusterState& cluster, const Profile& profile)
      : cluster_(cluster), profile_(profile), trial_(cluster) {}

  Trial& trial() override { return trial_; }
  const ClusterState& cluster() const override { return cluster_; }
  bool Fits(const Pod& pod, NodeId node, Diagnosis* diagnosis) override {
    NodeSet nodes(node);
    PreparedPod(pod, profile_, cluster_).Filter(nodes, diagnosis);
    return !nodes.empty();
  }
  bool InGang(const Pod& pod) const override {
    return profile_.gangs.plugin != nullptr && !profile_.gangs->GangKey(pod).empty();
  }
  std::vector<VictimReviewPlugin*> ReviewersOf(const Pod& pod) const override {
    std::vector<VictimReviewPlugin*> reviewers;
    for (const auto& hook : profile_.victim_review) {
      if (hook->Reviews(pod)) reviewers.push_back(hook.plugin);
    }
    return reviewers;
  }

 private:
  const ClusterState& cluster_;
  const Profile& profile_;
  Trial trial_;
};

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

// Small pods fit into what large ones leave, but not the other way round.
std::vector<PodPtr> LargestFirst(std::vector<PodPtr> members) {
  const auto size = [](const PodPtr& pod) {
    const ResourceList& amounts = pod->spec.requests.amounts;
    int64_t devices = 0;
    for (const auto& [name, amount] : amounts) {
      if (IsExtendedResource(name)) devices = std::max(devices, amount);
    }
    return std::tuple(pod->spec.priority, devices, AmountOf(amounts, CpuResource()),
                      AmountOf(amounts, MemoryResource()));
  };
  const auto like_first = [&](const PodPtr& pod) {
    return pod->spec.priority == members[0]->spec.priority && pod->spec.requests == members[0]->spec.requests;
  };
  if (!std::ranges::all_of(members, like_first)) std::ranges::stable_sort(members, std::greater(), size);
  return members;
}

Verdict FaultOf(const PreparedPod& prepared, const Diagnosis& diagnosis) {
  if (!prepared.verdict().passed()) return prepared.verdict().does_not_fit() ? Verdict() : prepared.verdict();
  for (const Diagnosis::Cause& cause : diagnosis.causes) {
    if (!cause.verdict.does_not_fit()) return cause.verdict;
  }
  return {};
}

// One condition for each kind of member. Those that found a node count too: more room for them may free the
// room that another needs.
class ConditionList {
 public:
  void Add(const PodPtr& pod, const PreparedPod& prepared, const Diagnosis* diagnosis) {
    std::string key =
        prepared.filters_shareable()
            ? Cat("shape:", pod->spec.priority, pod->spec.may_preempt ? "+" : ":", prepared.filter_key())
            : Cat("pod:", pod->uid);
    const auto [entry, is_new] = positions_.try_emplace(key, conditions_.size());
    if (is_new) conditions_.push_back({.pod = pod, .key = std::move(key), .wants_node = true});
    if (diagnosis == nullptr) return;
    std::vector<size_t>& plugins = conditions_[entry->second].plugins;
    for (const size_t plugin : diagnosis->rejecting_plugins) {
      if (std::ranges::find(plugins, plugin) == plugins.end()) plugins.push_back(plugin);
    }
  }
  std::vector<WaitCondition> Take() { return std::move(conditions_); }

 private:
  std::vector<WaitCondition> conditions_;
  absl::flat_hash_map<std::string, size_t> positions_;
};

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
    RunPostFilter(search, best, decision);
    decision.conditions = std::move(best.conditions);
    for (WaitCondition& condition : decision.conditions) {
      for (const auto& hook : profile.placement_generate) condition.plugins.push_back(hook.index);
      for (const auto& hook : profile.post_filter) condition.plugins.push_back(hook.index);
    }
  }
  return decision;
}

Attempt Cycle::BestAttempt(const Search& search, const std::vector<Placement>& placements) {
  const Unit& unit = search.unit;
  const std::vector<PodPtr> members = LargestFirst(unit.ready);
  const bool compare = placements.size() > 1 && !search.profile.placement_score.empty();
  // When some may be left out, the small ones may reach the minimum where the large ones took all the room.
  const bool try_reversed = Quorum(unit) > 1 && Quorum(unit) < members.size() &&
                            members.front()->spec.requests != members.back()->spec.requests;

  Attempt best;
  const Placement* best_placement = nullptr;
  bool out_of_steps = false;
  for (const Placement& placement : placements) {
    Attempt attempt = Try(search, members, placement, false, compare);
    if (attempt.plan.size() < Quorum(unit) && try_reversed && !attempt.out_of_steps) {
      Attempt reversed =
          Try(search, std::vector(members.rbegin(), members.rend()), placement, false, compare);
      if (reversed.plan.size() >= Quorum(unit)) attempt = std::move(reversed);
    }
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

Attempt Cycle::Try(const Search& search, std::span<const PodPtr> members, const Placement& placement,
                   bool explain, bool score) {
  const NodePicker::Area area =
      placement.nodes ? NodePicker::Area{&*placement.nodes, ++areas_made_} : NodePicker::Area{};
  Attempt attempt;
  ConditionList conditions;
  Trial trial(cluster_);
  for (const PodPtr& pod : members) {
    if (picker_.steps() > search.last_step) {
      attempt.out_of_steps = true;
      break;
    }
    PreparedPod prepared(*pod, search.profile, cluster_);
    const std::optional<NodeId> node = PickNode(prepared, *pod, area);
    if (explain) {
      std::shared_ptr<const Diagnosis> diagnosis = node ? nullptr : picker_.Diagnose(prepared, area);
      conditions.Add(pod, prepared, diagnosis.get());
      if (!node) attempt.misses.push_back({pod, FaultOf(prepared, *diagnosis), diagnosis});
    }
    if (!node) continue;
    attempt.plan.push_back({pod, *node, cluster_.node(*node).name, prepared.TakeStates()});
    // Nobody would look at the last member.
    if (score || &pod != &members.back()) trial.AddPod(pod, *node);
  }
  attempt.conditions = conditions.Take();
  if (!score || attempt.plan.size() < Quorum(search.unit)) return attempt;
  for (const auto& hook : search.profile.placement_score) {
    const int64_t points = hook->ScorePlacement(search.unit, placement, attempt.plan, cluster_);
    attempt.score += hook.weight * std::clamp<int64_t>(points, 0, kMaxScore);
  }
  return attempt;
}

std::optional<NodeId> Cycle::PickNode(PreparedPod& prepared, const Pod& pod, const NodePicker::Area& area) {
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

void Cycle::RunPostFilter(const Search& search, const Attempt& attempt, Decision& decision) {
  const auto unfit =
      std::ranges::find_if(attempt.misses, [](const Miss& miss) { return miss.fault.passed(); });
  std::vector<std::string> messages;
  for (const auto& hook : search.profile.post_filter) {
    if (unfit == attempt.misses.end() || cluster_.nodes().count() == 0) break;
    TrialWhatIf what_if(cluster_, search.profile);
    PostFilterResult result = hook->PostFilter(search.unit, *unfit->diagnosis, what_if);
    std::ranges::move(result.nominations, std::back_inserter(decision.nominations));
    if (result.verdict.code == Verdict::Code::kError) decision.retry = true;
    // As upstream, a success makes the earlier plugins' failures beside the point.
    if (result.verdict.code == Verdict::Code::kSuccess) messages.clear();
    if (!result.verdict.message.empty()) messages.push_back(std::move(result.verdict.message));
    if (result.verdict.code == Verdict::Code::kSuccess) break;
  }
  decision.rejections = ExplainFailure(search.unit, attempt, absl::StrJoin(messages, ", "));
}

}  // namespace muster
