#include <algorithm>
#include <map>

#include "base/text.h"
#include "framework/holds/hold_ledger.h"
#include "framework/plugin/queue_order.h"
#include "framework/plugin/registration.h"
#include "plugins/builtin.h"
#include "plugins/preemption/candidate_search.h"
#include "plugins/preemption/gang_preemption.h"
#include "plugins/preemption/victims.h"

namespace muster::preemption {
namespace {

constexpr std::string_view kNever = "not eligible due to preemptionPolicy=Never.";
constexpr std::string_view kTerminating = "not eligible due to a terminating pod on the nominated node.";
constexpr std::string_view kForbidden = "off, as the scheduler runs with --forbid-pod-deletion.";

class DefaultPreemption final : public PostFilterPlugin, public ForesightPlugin, public ClusterObserver {
 public:
  struct Args {
    CandidateSearch::Wanted candidates;
    bool evict_admitted;
  };

  static Args ReadArgs(const Field& field) {
    field.AllowOnly({"minCandidateNodesPercentage", "minCandidateNodesAbsolute", "evictAdmitted"});
    const Args args{{field["minCandidateNodesPercentage"].Int(10, 0, 100),
                     field["minCandidateNodesAbsolute"].Int(100, 0, INT32_MAX)},
                    field["evictAdmitted"].Bool(false)};
    if (args.candidates.percentage == 0 && args.candidates.absolute == 0) {
      field["minCandidateNodesAbsolute"].Fail("expected more than 0, since minCandidateNodesPercentage is 0");
    }
    return args;
  }

  DefaultPreemption(const Args& args, PluginHost& host)
      : host_(host),
        cluster_(host.cluster()),
        holds_(host.internals().holds()),
        evictor_(host.shared().Get<Evictor>(host)),
        budgets_(host),
        policy_{&host.shared().Get<Protections>(host), &budgets_, args.evict_admitted,
                &host.shared().Get<QuotaSlot>(host)},
        policies_(host.shared().Get<VictimPolicies>(host)),
        search_(host, args.candidates),
        history_(host),
        reviews_(host),
        gangs_(host, history_, reviews_) {
    host.shared().Get<Protections>(host).OnLoss([this] {
      host_.Requeue([this](const Pod& waiting) { return OutranksAny(WidestPolicyOf(waiting)); });
    });
  }

  void AddPod(const Pod& pod, NodeId /*node*/) override {
    if (!pod.promised) ++pods_by_priority_[pod.spec.priority];
  }
  void RemovePod(const Pod& pod, NodeId /*node*/) override {
    if (!pod.promised && --pods_by_priority_[pod.spec.priority] == 0)
      pods_by_priority_.erase(pod.spec.priority);
  }

  std::vector<RequeueHint> EventsToRegister() const override {
    // An edit to a pod also shows as its removal, and may have ended the protection of its whole gang.
    return {{ClusterEvent::Kind::kPodRemoved, [this](const Pod& waiting, const ClusterEvent& event) {
               return WidestPolicyOf(waiting).Outranks(event.pod->spec.priority) &&
                      policy_.protections->is_non_preemptible(*event.pod);
             }}};
  }

  Outlook OutlookOf(const Unit& unit) const override {
    const int32_t level = LevelBelow(unit);
    if ((level == INT32_MIN && unit.queue.empty()) || evictor_.forbidden() || !MayPreempt(unit)) return {};
    return AwaitsVictims(unit) ? Outlook{.awaits_victims = true} : Outlook{.clears_below = level};
  }

  bool SignUnit(const Unit& unit, ShapeKey& key) const override {
    const bool has_past = history_.Knows(unit.key) || (!unit.gang && search_.IsUnderWay(*unit.ready[0]));
    key.Add(has_past ? unit.key : std::string());
    return true;
  }

  PostFilterResult PostFilter(const Unit& unit, const Diagnosis& diagnosis, WhatIf& what_if) override {
    const VictimPolicy policy = PolicyOf(unit);
    Grounds grounds = GroundsOf(unit, diagnosis);
    const int32_t level = LevelBelow(unit);
    const bool has_grounds = level != INT32_MIN || grounds.may_reclaim() || AwaitsVictims(unit);
    if (evictor_.forbidden() && has_grounds) return gangs_.GiveUp(unit, kForbidden);
    if (!unit.gang && !grounds.involve_queues()) return ForLonePod(unit, policy, diagnosis, what_if);

    for (const PodPtr& member : unit.ready) {
      if (member->spec.may_preempt && WidestPolicyOf(*member).priority < unit.priority)
        raised_to_[member->spec.priority] = unit.priority;
    }
    what_if.AllowPauses();
    // Only a call shows that the profile runs this plugin at postFilter.
    policies_.Set(host_.scheduler_name(), CanEvict() ? &policy_ : nullptr);
    if (!MayPreempt(unit)) return NoPreemption(has_grounds && !unit.holds_out_until ? kNever : "");
    if (has_grounds) return gangs_.ForUnit(unit, policy, level, grounds, what_if);
    return gangs_.GiveUp(unit, OutranksAny(policy) && !evictor_.forbidden() ? kTooLittleInQueue : "");
  }

  Foresight Foresee(const Unit& unit, const Diagnosis& diagnosis, WhatIf& what_if) override {
    const VictimPolicy policy = PolicyOf(unit);
    Grounds grounds = GroundsOf(unit, diagnosis);
    if (!CanEvict() || !MayPreempt(unit) || (!OutranksAny(policy) && !grounds.may_reclaim())) return {};
    if (unit.gang || grounds.involve_queues()) return gangs_.Foresee(unit, policy, grounds, what_if);

    const LonePreemptor preemptor{*unit.ready[0], policy, host_};
    Diagnosis why_not;
    const CandidateSearch::Found found = search_.Look(preemptor, diagnosis.resolvable, what_if, why_not);
    const VictimsByNode& candidates = found.candidates;
    if (preemptor.OutranksGangOn(found.searched)) {
      if (Foresight among_gangs = gangs_.ForeseeForLonePod(unit, policy, found.searched, what_if);
          !among_gangs.plan.empty())
        return among_gangs;
    }
    if (candidates.empty()) return {};
    const auto& [name, victims] = *LeastHarmful(candidates);
    const Symbol node(name);
    return {.plan = {{unit.ready[0], *cluster_.Find(node), node}}, .victims = victims.pods};
  }

 private:
  bool CanEvict() const { return !evictor_.forbidden() && budgets_.unavailable().empty(); }

  Grounds GroundsOf(const Unit& unit, const Diagnosis& diagnosis) const {
    const Quotas* quotas = policy_.slot->active;
    return {unit, quotas != nullptr ? quotas->CheckOf(unit) : nullptr, diagnosis.over_quota};
  }

  VictimPolicy PolicyOf(const Unit& unit) const {
    VictimPolicy policy = policy_.For(unit, host_.loop().WallNow());
    policy.waits_for_stuck = history_.MustWaitForStuck(unit.key);
    return policy;
  }

  // Returns a policy, good only for Outranks, at the highest priority at which such a pod may preempt.
  VictimPolicy WidestPolicyOf(const Pod& waiting) const {
    if (!waiting.spec.may_preempt) return {.priority = INT32_MIN};
    const auto raised = raised_to_.find(waiting.spec.priority);
    return {.priority = raised == raised_to_.end() ? waiting.spec.priority : raised->second};
  }

  // Returns the lowest priority that outranks the same pods, so that units share what is counted for it.
  int32_t LevelBelow(const Unit& unit) const {
    if (const Quotas* quotas = policy_.slot->active; quotas != nullptr && unit.entry && !CrossesQueues(unit))
      return quotas->LevelBelow(unit);
    const auto not_outranked = pods_by_priority_.lower_bound(unit.priority);
    return not_outranked == pods_by_priority_.begin() ? INT32_MIN : std::prev(not_outranked)->first + 1;
  }

  bool OutranksAny(const VictimPolicy& policy) const {
    return !pods_by_priority_.empty() && policy.Outranks(pods_by_priority_.begin()->first);
  }

  std::optional<NodeId> NominatedNodeOf(const Pod& pod) const {
    const Hold* nomination = holds_.Find(pod.uid);
    return nomination != nullptr ? cluster_.Find(nomination->node) : std::nullopt;
  }

  bool AwaitsVictims(const Unit& unit) const {
    if (!holds_.HasPromises(unit.key)) return false;
    const VictimPolicy policy = PolicyOf(unit);
    const auto is_awaited = [&](const PodPtr& pod) {
      return policy.MayAwait(*pod) && evictor_.IsLeaving(*pod) &&
             (policy.waits_for_stuck || !IsStuck(*pod, policy.now));
    };
    return std::ranges::any_of(unit.ready, [&](const PodPtr& member) {
      const std::optional<NodeId> node = NominatedNodeOf(*member);
      return node && std::ranges::any_of(cluster_.pods(*node), is_awaited);
    });
  }

  PostFilterResult ForLonePod(const Unit& unit, const VictimPolicy& policy, const Diagnosis& diagnosis,
                              WhatIf& what_if) {
    const PodPtr& pod = unit.ready[0];
    if (!pod->spec.may_preempt) return NoPreemption(kNever);
    if (const std::optional<NodeId> node = NominatedNodeOf(*pod);
        node && diagnosis.resolvable.Contains(*node)) {
      const std::string awaited = history_.AwaitVictims(policy, std::span(&*node, 1), kTerminating);
      if (!awaited.empty()) return NoPreemption(awaited);
    }

    CountPreemptionAttempt();
    const LonePreemptor preemptor{*pod, policy, host_};
    Diagnosis why_not{.node_count = diagnosis.node_count};
    auto [candidates, searched, finished, resumed] =
        search_.Advance(preemptor, NodesToSearch(policy, diagnosis, why_not), what_if, why_not);
    if (!finished) return NoPreemption("still looking for victims, as the pod is costly to try.");
    if (preemptor.OutranksGangOn(searched)) {
      if (auto among_gangs = gangs_.ForLonePod(unit, policy, searched, what_if))
        return *std::move(among_gangs);
    }
    if (candidates.empty())
      return gangs_.GiveUp(unit, resumed ? std::string(kTooLittleRoom) : why_not.Summary());
    if (!budgets_.unavailable().empty()) {
      return gangs_.GiveUp(unit, Cat("PodDisruptionBudgets cannot be read: ", budgets_.unavailable()));
    }
    if (auto reviewers = what_if.ReviewersOf(*pod); !reviewers.empty()) {
      const std::optional<Reviews::Result> reviewed =
          reviews_.Ask(unit.key, pod, std::move(reviewers), std::move(candidates));
      if (!reviewed) return {};
      if (!reviewed->ok()) return {Verdict::Error(Cat("preemption: ", reviewed->status().message()))};
      candidates = Confirmed(preemptor, **reviewed, what_if);
      if (candidates.empty()) return gangs_.GiveUp(unit, "no candidate node for preemption");
    }
    const auto& [node, victims] = *LeastHarmful(candidates);
    history_.NoteEviction(unit.key, victims.pods);
    return ResultOf({{{pod, Symbol(node)}}, victims.pods}, unit, policy, evictor_, host_);
  }

  // Returns the nodes that are worth a search. The reasons for the others go to `why_not`.
  NodeSet NodesToSearch(const VictimPolicy& policy, const Diagnosis& diagnosis, Diagnosis& why_not) const {
    NodeSet left(cluster_.nodes());
    Candidates all(left, &why_not);
    all.KeepOnly({Verdict::Code::kUnresolvable, "Preemption is not helpful for scheduling"},
                 diagnosis.resolvable);
    if (!OutranksAny(policy)) all.Reject({Verdict::Code::kUnresolvable, kNoVictims}, diagnosis.resolvable);
    return left;
  }

  VictimsByNode Confirmed(const LonePreemptor& preemptor, const VictimsByNode& reviewed,
                          WhatIf& what_if) const {
    VictimsByNode confirmed;
    for (const auto& [name, proposed] : reviewed) {
      const std::optional<NodeId> node = cluster_.Find(Symbol(name));
      std::optional<Victims> victims =
          node ? ConfirmVictims(preemptor, *node, proposed, what_if) : std::nullopt;
      if (victims) confirmed.emplace(name, *std::move(victims));
    }
    return confirmed;
  }

  PluginHost& host_;
  const ClusterState& cluster_;
  const HoldLedger& holds_;
  const Evictor& evictor_;
  Budgets budgets_;
  VictimPolicy policy_;
  VictimPolicies& policies_;
  CandidateSearch search_;
  History history_;
  Reviews reviews_;
  GangPreemption gangs_;
  // Counts pods by priority, to skip the search for victims if no pod anywhere is of lower priority.
  std::map<int32_t, int64_t> pods_by_priority_;
  // Maps a pod's own priority to the highest that a group has raised it to, since a hint sees only the pod.
  std::map<int32_t, int32_t> raised_to_;
};

}  // namespace

PluginInfo DefaultPreemptionInfo() {
  PluginInfo info = DescribePlugin<DefaultPreemption>("DefaultPreemption");
  // A profile may list it at preEnqueue, where upstream's plugin holds a preemptor during its evictions.
  info.points.Add(ExtensionPoint::kPreEnqueue);
  return info;
}

}  // namespace muster::preemption
