#include <algorithm>

#include "framework/plugin/ranking.h"
#include "framework/plugin/registration.h"
#include "plugins/builtin.h"
#include "plugins/interpod/namespaces.h"
#include "plugins/interpod/oversized_pods.h"
#include "plugins/interpod/placed_terms.h"
#include "plugins/interpod/pod_counters.h"

namespace muster {
namespace {

using TermKind = PodAffinityTerm::Kind;

// The pod counts that affect one pod.
struct AffinityState {
  // For each required affinity term, the pods that match all such terms.
  std::vector<TallyPtr> wanted;
  // No such pod exists yet and this pod matches its own terms, so it may go to any domain.
  bool first_of_its_kind = false;
  // The pods that this pod's anti-affinity selects, and those whose anti-affinity selects this pod.
  std::vector<TallyPtr> avoided;
  std::vector<TallyPtr> avoiding;
  // The domains, as node labels, that OversizedPods keep this pod out of.
  std::vector<Labels::Entry> closed_domains;
  std::vector<TallyPtr> avoided_peers;  // The entries of `avoided` that match this pod too.

  std::vector<TallyPtr> scored;
  std::vector<int64_t> weights;
};

AffinityState& StateOf(const PodContext& context) {
  auto* state = context.state.Find<AffinityState>();
  return state != nullptr ? *state : context.state.Emplace<AffinityState>();
}

// Adds `tallies` to the shape key, and widens `scope` if one of them has domains of several nodes.
void SignTallies(const std::vector<TallyPtr>& tallies, ShapeKey& key, Scope& scope) {
  key.Add(tallies.size());
  for (const TallyPtr& tally : tallies) {
    key.Add(tally->signature(), tally->map().per_node());
    if (!tally->map().per_node()) scope = Scope::kDomain;
  }
}

void MixDomains(const std::vector<TallyPtr>& tallies, const NodeSet& nodes, NodeColumn<int64_t>& keys) {
  for (const TallyPtr& tally : tallies) {
    nodes.ForEach([&](NodeId node) {
      keys[node] = MixIntoKey(keys[node], DomainTrait(tally->map(), node, tally->OnNode(node)));
    });
  }
}

bool InAnyDomain(const Node& node, const std::vector<Labels::Entry>& domains) {
  return std::ranges::any_of(domains, [&](const Labels::Entry& domain) {
    const Symbol* value = node.labels.Find(domain.key);
    return value != nullptr && *value == domain.value;
  });
}

// This ignores namespaces, and so may requeue a pod needlessly.
bool HasTermFor(const Pod& owner, TermKind kind, const Pod& other) {
  return std::ranges::any_of(owner.spec.pod_affinity, [&](const PodAffinityTerm& term) {
    return term.kind == kind && term.selector && term.selector->Matches(other.labels);
  });
}

class InterPodAffinity final : public PreFilterPlugin,
                               public FilterPlugin,
                               public PreScorePlugin,
                               public ScorePlugin,
                               public RankRivalPlugin,
                               public ClusterObserver {
 public:
  struct Args {
    int64_t hard_weight;
    bool ignore_existing_preferences;
  };

  static Args ReadArgs(const Field& args) {
    args.AllowOnly({"hardPodAffinityWeight", "ignorePreferredTermsOfExistingPods"});
    return {args["hardPodAffinityWeight"].Int(1, 0, 100),
            args["ignorePreferredTermsOfExistingPods"].Bool(false)};
  }

  InterPodAffinity(const Args& args, PluginHost& host)
      : args_(args),
        namespaces_(host),
        maps_(host.cluster()),
        counters_(host.cluster()),
        placed_(maps_),
        oversized_(host.cluster(), namespaces_) {}

  void AddPod(const Pod& pod, NodeId node) override { Count(pod, node, 1); }
  void RemovePod(const Pod& pod, NodeId node) override { Count(pod, node, -1); }
  void NodeChanged(NodeId node, const Node* before, const Node* after) override {
    maps_.NodeChanged(node, before, after);
  }

  std::vector<RequeueHint> EventsToRegister() const override {
    const auto peer_added = [](const Pod& waiting, const ClusterEvent& event) {
      return HasTermFor(waiting, TermKind::kRequiredAffinity, *event.pod);
    };
    const auto peer_removed = [](const Pod& waiting, const ClusterEvent& event) {
      return HasTermFor(waiting, TermKind::kRequiredAntiAffinity, *event.pod) ||
             HasTermFor(*event.pod, TermKind::kRequiredAntiAffinity, waiting) ||
             HasTermFor(waiting, TermKind::kRequiredAffinity, *event.pod);
    };
    // A node that changes domain takes its pods along, so node events can help too.
    return {{ClusterEvent::Kind::kPodAdded, peer_added},
            {ClusterEvent::Kind::kPodRemoved, peer_removed},
            {ClusterEvent::Kind::kNodeChanged,
             [this](const Pod&, const ClusterEvent&) { return maps_.node_moved(); }},
            {ClusterEvent::Kind::kNodeRemoved}};
  }

  PreFilterResult PreFilter(const PodContext& context) override {
    const Pod& pod = context.pod;
    std::vector<TallyPtr> avoiding;
    for (const PlacedTerms::Entry* entry : placed_.Selecting(pod.labels)) {
      if (entry->term.kind != TermKind::kRequiredAntiAffinity) continue;
      if (!namespaces_.CanEvaluate(entry->term, pod.ns))
        return {Verdict::Invalid(namespaces_.Problem(pod.ns))};
      if (namespaces_.Covers(entry->term, pod.ns)) avoiding.push_back(entry->holders);
    }
    std::optional<std::vector<Labels::Entry>> closed = oversized_.DomainsClosedTo(pod);
    if (!closed) return {Verdict::Invalid(namespaces_.Problem(pod.ns))};
    const auto required = [](const PodAffinityTerm& term) { return term.kind != TermKind::kPreferred; };
    if (avoiding.empty() && closed->empty() && std::ranges::none_of(pod.spec.pod_affinity, required))
      return {Verdict::Skip()};

    AffinityState& state = StateOf(context);
    state.avoiding = std::move(avoiding);
    state.closed_domains = *std::move(closed);
    for (const PodAffinityTerm& term : pod.spec.pod_affinity) {
      if (required(term) && !namespaces_.CanEvaluate(term, pod.ns))
        return {Verdict::Invalid(namespaces_.Problem(pod.ns))};
    }
    PrepareAvoided(pod, state);
    PrepareWanted(pod, state);
    return {};
  }

  Scope SignFilter(const PodContext& context, ShapeKey& key) const override {
    const AffinityState& state = StateOf(context);
    Scope scope = Scope::kNode;
    key.Add(state.first_of_its_kind, state.closed_domains);
    for (const auto* tallies : {&state.wanted, &state.avoided, &state.avoiding})
      SignTallies(*tallies, key, scope);
    return scope;
  }

  void Filter(const PodContext& context, Candidates& candidates) const override {
    const AffinityState& state = StateOf(context);
    for (const TallyPtr& tally : state.wanted) {
      candidates.RejectIf({Verdict::Code::kUnresolvable, "node(s) didn't match pod affinity rules"},
                          [&](NodeId node) {
                            return state.first_of_its_kind ? tally->map().DomainOf(node) == nullptr
                                                           : tally->AroundNode(node) == 0;
                          });
    }
    const auto keep_away = [&](const std::vector<TallyPtr>& tallies, std::string_view why) {
      for (const TallyPtr& tally : tallies) {
        if (tally->any_in_a_domain()) tally->RejectCrowded(tally->map(), 0, {.text = why}, candidates);
      }
    };
    keep_away(state.avoided, "node(s) didn't match pod anti-affinity rules");
    constexpr std::string_view kAvoided = "node(s) didn't satisfy existing pods anti-affinity rules";
    keep_away(state.avoiding, kAvoided);
    if (state.closed_domains.empty()) return;
    candidates.RejectIf({.text = kAvoided}, [&](NodeId node) {
      return InAnyDomain(context.cluster.node(node), state.closed_domains);
    });
  }

  void FilterDomains(const PodContext& context, const NodeSet& nodes,
                     NodeColumn<int64_t>& keys) const override {
    const AffinityState& state = StateOf(context);
    nodes.ForEach([&](NodeId node) {
      keys[node] = InAnyDomain(context.cluster.node(node), state.closed_domains) ? 1 : 0;
    });
    for (const auto* tallies : {&state.wanted, &state.avoided, &state.avoiding})
      MixDomains(*tallies, nodes, keys);
  }

  bool SiblingsCanHelp(const PodContext& context) const override { return !StateOf(context).wanted.empty(); }

  void LimitRoom(const PodContext& context, const NodeSet& nodes, NodeColumn<int64_t>& room) const override {
    for (const TallyPtr& tally : StateOf(context).avoided_peers) {
      nodes.ForEach([&](NodeId node) {
        if (tally->map().DomainOf(node) != nullptr) room[node] = std::min<int64_t>(room[node], 1);
      });
    }
  }

  Verdict PreScore(const PodContext& context) override {
    const Pod& pod = context.pod;
    const auto score = [&](TallyPtr tally, int64_t weight) {
      StateOf(context).scored.push_back(std::move(tally));
      StateOf(context).weights.push_back(weight);
    };
    const std::vector<PodCounters::Request> own = RequestsOf(pod, TermKind::kPreferred);
    bool any = !own.empty();
    if (any) StateOf(context).scored = counters_.Get(own);
    for (const PodAffinityTerm& term : pod.spec.pod_affinity) {
      if (term.kind == TermKind::kPreferred) StateOf(context).weights.push_back(term.weight);
    }
    if (!any && args_.ignore_existing_preferences) return Verdict::Skip();
    for (const auto* entry : placed_.Selecting(pod.labels)) {
      const int64_t weight =
          entry->term.kind == TermKind::kRequiredAffinity ? args_.hard_weight : entry->term.weight;
      if (weight == 0 || !namespaces_.Covers(entry->term, pod.ns)) continue;
      score(entry->holders, weight);
      any = true;
    }
    return Verdict::SkipIf(!any);
  }

  Wish WishFor(const Pod& pod) const override {
    return std::ranges::count(pod.spec.pod_affinity, PodAffinityTerm::Kind::kPreferred,
                              &PodAffinityTerm::kind) > 0
               ? Wish::kAsked
               : Wish::kNone;
  }
  Scope SignScore(const PodContext& context, ShapeKey& key) const override {
    Scope scope = Scope::kNode;
    SignTallies(StateOf(context).scored, key, scope);
    key.Add(StateOf(context).weights);
    return scope;
  }

  void Score(const PodContext& context, const NodeSet& nodes, NodeColumn<int64_t>& scores) const override {
    const AffinityState& state = StateOf(context);
    nodes.ForEach([&](NodeId node) {
      scores[node] = 0;
      for (size_t i = 0; i < state.scored.size(); ++i)
        scores[node] += state.weights[i] * state.scored[i]->AroundNode(node);
    });
  }

  void ScoreDomains(const PodContext& context, const NodeSet& nodes,
                    NodeColumn<int64_t>& keys) const override {
    nodes.ForEach([&](NodeId node) { keys[node] = 0; });
    MixDomains(StateOf(context).scored, nodes, keys);
  }

  bool Normalizes() const override { return true; }
  void NormalizeScore(const PodContext& /*context*/, std::span<ScoreGroup> groups) const override {
    if (groups.empty()) return;
    const auto [lowest, highest] = std::ranges::minmax(groups, {}, &ScoreGroup::score);
    const auto range = static_cast<double>(highest.score - lowest.score);
    for (ScoreGroup& group : groups) {
      group.score =
          range == 0
              ? 0
              : static_cast<int64_t>(kMaxScore * (static_cast<double>(group.score - lowest.score) / range));
    }
  }

 private:
  void Count(const Pod& pod, NodeId node, int64_t change) {
    counters_.Count(pod, node, change);
    if (pod.defect.empty()) {
      placed_.Count(pod, node, change);
    } else {
      oversized_.Count(pod, node, change);
    }
  }

  PodQuery QueryOf(const PodAffinityTerm& term) {
    return {.selector = term.selector,
            .namespaces = namespaces_.CoveredBy(term),
            .count_promised = term.kind == TermKind::kRequiredAntiAffinity};
  }

  // Returns one request for each of the pod's terms of this kind.
  std::vector<PodCounters::Request> RequestsOf(const Pod& pod, TermKind kind) {
    std::vector<PodCounters::Request> requests;
    for (const PodAffinityTerm& term : pod.spec.pod_affinity) {
      if (term.kind == kind)
        requests.push_back({QueryOf(term), {maps_.Get({.topology_key = term.topology_key})}});
    }
    return requests;
  }

  void PrepareAvoided(const Pod& pod, AffinityState& state) {
    const std::vector<PodCounters::Request> requests = RequestsOf(pod, TermKind::kRequiredAntiAffinity);
    state.avoided = counters_.Get(requests);
    for (size_t i = 0; i < requests.size(); ++i) {
      if (requests[i].query.Matches(pod)) state.avoided_peers.push_back(state.avoided[i]);
    }
  }

  // As upstream, a pod counts only if it matches all required terms, whatever their topology keys.
  void PrepareWanted(const Pod& pod, AffinityState& state) {
    PodCounters::Request all{{.selector = LabelSelector()}};
    for (const PodCounters::Request& each : RequestsOf(pod, TermKind::kRequiredAffinity)) {
      all.query.NarrowTo(each.query);
      all.maps.push_back(each.maps[0]);
    }
    if (!all.maps.empty()) state.wanted = counters_.Get({&all, 1});
    state.first_of_its_kind =
        all.query.Matches(pod) && std::ranges::none_of(state.wanted, &Tally::any_in_a_domain);
  }

  Args args_;
  Namespaces namespaces_;
  DomainMaps maps_;
  PodCounters counters_;
  PlacedTerms placed_;
  OversizedPods oversized_;
};

}  // namespace

PluginInfo InterPodAffinityInfo() { return DescribePlugin<InterPodAffinity>("InterPodAffinity", 2); }

}  // namespace muster
