#include "plugins/preemption/default_preemption.h"

#include <algorithm>
#include <map>

#include "base/log.h"
#include "base/text.h"
#include "framework/cluster/hold_ledger.h"
#include "framework/plugin/evictor.h"
#include "framework/plugin/registration.h"
#include "plugins/preemption/reviews.h"
#include "plugins/preemption/victims.h"

namespace muster {
namespace {

constexpr EventRecorder::Kind kPreempted{"Normal", "Preempted", "Preempting"};

PostFilterResult NoPreemption(std::string_view why) {
  return {Verdict::Unschedulable(Cat("preemption: ", why))};
}

class DefaultPreemption final : public PostFilterPlugin, public ClusterObserver {
 public:
  struct Args {
    int64_t percentage;
    int64_t absolute;
  };

  static Args ReadArgs(const Field& field) {
    field.AllowOnly({"minCandidateNodesPercentage", "minCandidateNodesAbsolute"});
    const Args args{field["minCandidateNodesPercentage"].Int(10, 0, 100),
                    field["minCandidateNodesAbsolute"].Int(100, 0, INT32_MAX)};
    if (args.percentage == 0 && args.absolute == 0) {
      field["minCandidateNodesAbsolute"].Fail("expected more than 0, since minCandidateNodesPercentage is 0");
    }
    return args;
  }

  DefaultPreemption(const Args& args, PluginHost& host)
      : args_(args),
        host_(host),
        cluster_(host.cluster()),
        holds_(host.holds()),
        budgets_(host),
        evictor_(host.shared().Get<Evictor>(host)),
        reviews_(host) {}

  void AddPod(const Pod& pod, NodeId /*node*/) override { ++pods_by_priority_[pod.spec.priority]; }
  void RemovePod(const Pod& pod, NodeId /*node*/) override {
    if (--pods_by_priority_[pod.spec.priority] == 0) pods_by_priority_.erase(pod.spec.priority);
  }

  std::vector<RequeueHint> EventsToRegister() const override {
    // What is still in the way on that node may be all of lower priority now.
    const auto may_evict_there = [this](const Pod& waiting, const ClusterEvent& event) {
      const auto lower = [&](const PodPtr& pod) { return pod->spec.priority < waiting.spec.priority; };
      return waiting.spec.may_preempt && event.node && AnyBelow(waiting) &&
             std::ranges::any_of(cluster_.pods(*event.node), lower);
    };
    // Its victims have left, or its node has, so it may preempt again if it still does not fit.
    const auto was_outranked = [](const Pod& waiting, const ClusterEvent& event) {
      return waiting.spec.may_preempt && event.node && event.pod->preempted &&
             event.pod->spec.priority < waiting.spec.priority;
    };
    const auto may_evict = [this](const Pod& waiting, const ClusterEvent&) {
      return waiting.spec.may_preempt && AnyBelow(waiting);
    };
    return {{ClusterEvent::Kind::kPodRemoved, may_evict_there},
            {ClusterEvent::Kind::kNodeChanged, may_evict_there},
            {ClusterEvent::Kind::kPodRemoved, was_outranked},
            {ClusterEvent::Kind::kNodeRemoved, may_evict}};
  }

  PostFilterResult PostFilter(const Unit& unit, const Diagnosis& diagnosis, WhatIf& what_if) override {
    if (unit.gang) return {};
    const PodPtr& pod = unit.ready[0];
    if (!pod->spec.may_preempt) return NoPreemption("not eligible due to preemptionPolicy=Never.");
    if (const std::string why = EarlierVictims(*pod, diagnosis); !why.empty()) return NoPreemption(why);

    Diagnosis why_not{.node_count = diagnosis.node_count};
    VictimsByNode candidates = FindCandidates(*pod, diagnosis.resolvable, what_if, why_not);
    if (candidates.empty()) return GiveUp(pod, why_not.Summary());
    if (!budgets_.unavailable().empty()) {
      return GiveUp(pod, Cat("PodDisruptionBudgets cannot be read: ", budgets_.unavailable()));
    }
    if (auto reviewers = what_if.ReviewersOf(*pod); !reviewers.empty()) {
      const std::optional<Reviews::Result> reviewed =
          reviews_.Ask(unit, std::move(reviewers), std::move(candidates));
      if (!reviewed) return {};
      if (!reviewed->ok()) return {Verdict::Error(Cat("preemption: ", reviewed->status().message()))};
      candidates = Confirmed(*pod, **reviewed, what_if);
      if (candidates.empty()) return GiveUp(pod, "no candidate node for preemption");
    }

    const auto& [node_name, victims] = *LeastHarmful(candidates);
    const Symbol node(node_name);
    const Evictor::Cause cause{
        .reason = "PreemptionByScheduler",
        .message = Cat(pod->spec.scheduler_name.text(), ": preempting to accommodate a higher priority pod"),
        .event = &kPreempted,
        .note = Cat("Preempted by pod ", pod->uid, " on node ", node_name),
        .related = pod,
        .unit_key = unit.key};
    for (const PodPtr& victim : victims.pods) {
      // Also those that are leaving already. The differential test reads this line.
      if (log::Verbose(2))
        log::Info("Chose a victim", {{"preemptor", pod->Key()}, {"victim", victim->Key()}});
      evictor_.Evict(victim, cause);
    }
    PostFilterResult result{Verdict::Success(), {{pod, node}}};
    // The room that lower pods were promised there may be gone.
    for (PodPtr& outranked : holds_.PromisedBelow(pod->spec.priority, node))
      result.nominations.push_back({std::move(outranked), Symbol()});
    return result;
  }

 private:
  bool AnyBelow(const Pod& pod) const {
    return !pods_by_priority_.empty() && pods_by_priority_.begin()->first < pod.spec.priority;
  }

  // Why the pod must wait for an earlier preemption on its nominated node; empty if it need not.
  std::string EarlierVictims(const Pod& pod, const Diagnosis& diagnosis) const {
    const Hold* promise = holds_.Find(pod.uid);
    const std::optional<NodeId> node = promise != nullptr ? cluster_.Find(promise->node) : std::nullopt;
    if (!node || !diagnosis.resolvable.Contains(*node)) return "";
    std::string why;
    for (const PodPtr& other : cluster_.pods(*node)) {
      if (other->spec.priority >= pod.spec.priority || !evictor_.IsLeaving(*other)) continue;
      if (const std::string* failure = evictor_.FailureOf(*other))
        return Cat("evicting a pod failed and is retried: ", *failure, ".");
      why = "not eligible due to a terminating pod on the nominated node.";
    }
    return why;
  }

  VictimsByNode FindCandidates(const Pod& pod, const NodeSet& resolvable, WhatIf& what_if,
                               Diagnosis& why_not) const {
    NodeSet left(cluster_.nodes());
    Candidates all(left, &why_not);
    all.KeepOnly({Verdict::Code::kUnresolvable, "Preemption is not helpful for scheduling"}, resolvable);
    if (!AnyBelow(pod)) {
      all.Reject({Verdict::Code::kUnresolvable, kNoVictims}, resolvable);
      return {};
    }
    std::vector<NodeId> nodes;
    resolvable.ForEach([&](NodeId node) { nodes.push_back(node); });
    if (nodes.empty()) return {};
    // Each pod starts elsewhere, so that a large cluster's evictions do not all fall on its first nodes.
    std::ranges::rotate(
        nodes, nodes.begin() + static_cast<ptrdiff_t>(std::hash<std::string>()(pod.uid) % nodes.size()));

    const int64_t wanted = std::max(std::ssize(nodes) * args_.percentage / 100, args_.absolute);
    VictimsByNode candidates;
    bool any_within_budgets = false;
    for (const NodeId node : nodes) {
      std::optional<Victims> victims = SelectVictims(pod, node, budgets_, host_, what_if, why_not);
      if (!victims) continue;
      any_within_budgets = any_within_budgets || victims->budget_violations == 0;
      candidates.emplace(cluster_.node(node).name.text(), *std::move(victims));
      if (any_within_budgets && std::ssize(candidates) >= wanted) break;
    }
    return candidates;
  }

  VictimsByNode Confirmed(const Pod& pod, const VictimsByNode& reviewed, WhatIf& what_if) const {
    VictimsByNode confirmed;
    for (const auto& [name, proposed] : reviewed) {
      const std::optional<NodeId> node = cluster_.Find(Symbol(name));
      std::optional<Victims> victims =
          node ? ConfirmVictims(pod, *node, proposed, host_, what_if) : std::nullopt;
      if (victims) confirmed.emplace(name, *std::move(victims));
    }
    return confirmed;
  }

  PostFilterResult GiveUp(const PodPtr& pod, const std::string& why) const {
    PostFilterResult result = NoPreemption(why);
    if (holds_.Find(pod->uid) != nullptr) result.nominations.push_back({pod, Symbol()});
    return result;
  }

  Args args_;
  PluginHost& host_;
  const ClusterState& cluster_;
  const HoldLedger& holds_;
  Budgets budgets_;
  Evictor& evictor_;
  Reviews reviews_;
  // Spares the search for victims where no pod anywhere is of lower priority.
  std::map<int32_t, int64_t> pods_by_priority_;
};

}  // namespace

PluginInfo DefaultPreemptionInfo() {
  PluginInfo info = DescribePlugin<DefaultPreemption>("DefaultPreemption");
  // Upstream's keeps a preemptor out of the queue there while its evictions are under way.
  info.points.Add(ExtensionPoint::kPreEnqueue);
  return info;
}

}  // namespace muster
