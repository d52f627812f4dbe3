#include <algorithm>

#include "base/document.h"
#include "base/text.h"
#include "framework/model/affinity.h"
#include "framework/plugin/ranking.h"
#include "framework/plugin/registration.h"
#include "plugins/builtin.h"
#include "plugins/interpod/default_selectors.h"
#include "plugins/interpod/spread_rules.h"

namespace muster {
namespace {

struct SpreadArgs {
  // The default constraints, for pods with none of their own. They have no selectors.
  SharedList<SpreadConstraint> defaults;
  // The built-in defaults also score nodes that lack one of their labels.
  bool system_defaults = true;
};

SpreadConstraint ReadDefaultConstraint(const Field& field) {
  field.AllowOnly({"maxSkew", "topologyKey", "whenUnsatisfiable", "labelSelector", "minDomains",
                   "nodeAffinityPolicy", "nodeTaintsPolicy", "matchLabelKeys"});
  if (field["labelSelector"].present()) {
    field["labelSelector"].Fail(
        "expected none: a default constraint selects the pods of each pod's Services and controller");
  }
  SpreadConstraint constraint{
      .required =
          field["whenUnsatisfiable"].Required().OneOf({"DoNotSchedule", "ScheduleAnyway"}) == "DoNotSchedule",
      .max_skew = field["maxSkew"].Required().Int(1, 1, INT32_MAX),
      .min_domains = field["minDomains"].Int(1, 1, INT32_MAX),
      .topology_key = Symbol(field["topologyKey"].Required().String()),
      .honor_node_affinity = field["nodeAffinityPolicy"].OneOf({"Honor", "Ignore"}, "Honor") == "Honor",
      .honor_node_taints = field["nodeTaintsPolicy"].OneOf({"Honor", "Ignore"}, "Ignore") == "Honor"};
  if (constraint.topology_key.empty()) field["topologyKey"].Fail("expected a node label key");
  // Checked and then unused, as upstream: the default selector replaces all that they would add.
  field["matchLabelKeys"].Strings();
  return constraint;
}

SpreadArgs ReadSpreadArgs(const Field& args) {
  args.AllowOnly({"defaultingType", "defaultConstraints"});
  SpreadArgs spread{.system_defaults =
                        args["defaultingType"].OneOf({"System", "List"}, "System") == "System"};
  for (const Field& item : args["defaultConstraints"].Items()) {
    if (spread.system_defaults)
      args["defaultingType"].Fail("expected \"List\", since there are defaultConstraints");
    const SpreadConstraint constraint = ReadDefaultConstraint(item);
    const auto same = [&](const SpreadConstraint& other) {
      return other.topology_key == constraint.topology_key && other.required == constraint.required;
    };
    if (std::ranges::any_of(spread.defaults, same))
      item.Fail("expected each pair of topologyKey and whenUnsatisfiable once");
    spread.defaults.push_back(constraint);
  }
  if (spread.system_defaults) {
    spread.defaults = {{.max_skew = 3, .topology_key = Symbol("kubernetes.io/hostname")},
                       {.max_skew = 5, .topology_key = Symbol("topology.kubernetes.io/zone")}};
  }
  return spread;
}

struct SpreadState {
  SpreadFilter filter;
  SpreadScore score;
};

SpreadState& SpreadOf(const PodContext& context) {
  auto* state = context.state.Find<SpreadState>();
  return state != nullptr ? *state : context.state.Emplace<SpreadState>();
}

class PodTopologySpread final : public PreFilterPlugin,
                                public FilterPlugin,
                                public PreScorePlugin,
                                public ScorePlugin,
                                public RankRivalPlugin,
                                public ClusterObserver {
 public:
  static SpreadArgs ReadArgs(const Field& args) { return ReadSpreadArgs(args); }

  PodTopologySpread(SpreadArgs args, PluginHost& host)
      : args_(std::move(args)),
        has_required_defaults_(std::ranges::any_of(args_.defaults, &SpreadConstraint::required)),
        maps_(host.cluster()),
        counters_(host.cluster()) {
    if (!args_.defaults.empty()) default_selectors_.emplace(host, has_required_defaults_);
  }

  void AddPod(const Pod& pod, NodeId node) override { Count(pod, node, 1); }
  void RemovePod(const Pod& pod, NodeId node) override { Count(pod, node, -1); }
  void NodeChanged(NodeId node, const Node* before, const Node* after) override {
    maps_.NodeChanged(node, before, after);
  }

  std::vector<RequeueHint> EventsToRegister() const override {
    // An added peer may raise the global minimum, and a removed one lowers its domain's count.
    const auto is_a_peer = [this](const Pod& waiting, const ClusterEvent& event) {
      return waiting.ns == event.pod->ns &&
             std::ranges::any_of(ConstraintsOf(waiting, true), [&](const SpreadConstraint& each) {
               return each.selector && each.selector->Matches(event.pod->labels);
             });
    };
    return {{ClusterEvent::Kind::kPodAdded, is_a_peer},
            {ClusterEvent::Kind::kPodRemoved, is_a_peer},
            {ClusterEvent::Kind::kNodeChanged,
             [this](const Pod&, const ClusterEvent&) { return maps_.node_moved(); }},
            {ClusterEvent::Kind::kNodeRemoved}};
  }

  PreFilterResult PreFilter(const PodContext& context) override {
    if (context.pod.spec.spread.empty() && has_required_defaults_) {
      if (const std::string why = default_selectors_->Problem(); !why.empty()) {
        return {Verdict::Invalid(
            Cat("the profile's default spread needs Services and controllers, which cannot be read: ", why))};
      }
    }
    std::vector<SpreadRule> rules = RulesOf(context.pod, true, true);
    if (rules.empty()) return {Verdict::Skip()};
    SpreadOf(context).filter = {std::move(rules), promised_pods_ > 0};
    return {};
  }

  Scope SignFilter(const PodContext& context, ShapeKey& key) const override {
    SpreadOf(context).filter.Sign(key);
    return Scope::kDomain;
  }
  void Filter(const PodContext& context, Candidates& candidates) const override {
    SpreadOf(context).filter.Filter(context.cluster, candidates);
  }
  void FilterDomains(const PodContext& context, const NodeSet& nodes,
                     NodeColumn<int64_t>& keys) const override {
    SpreadOf(context).filter.Domains(context.cluster, nodes, keys);
  }

  bool SiblingsCanHelp(const PodContext& /*context*/) const override { return true; }

  Verdict PreScore(const PodContext& context) override {
    const bool needs_all_keys = !context.pod.spec.spread.empty() || !args_.system_defaults;
    std::vector<SpreadRule> rules = RulesOf(context.pod, false, needs_all_keys);
    if (rules.empty()) return Verdict::Skip();
    SpreadOf(context).score = {std::move(rules), needs_all_keys};
    return Verdict::Success();
  }

  Wish WishFor(const Pod& pod) const override {
    return pod.spec.spread.empty() && args_.system_defaults ? Wish::kDefault : Wish::kAsked;
  }
  Scope SignScore(const PodContext& context, ShapeKey& key) const override {
    SpreadOf(context).score.Sign(key);
    return Scope::kDomain;
  }
  void Score(const PodContext& /*context*/, const NodeSet& nodes,
             NodeColumn<int64_t>& scores) const override {
    nodes.ForEach([&](NodeId node) { scores[node] = 0; });
  }
  void ScoreDomains(const PodContext& context, const NodeSet& nodes,
                    NodeColumn<int64_t>& keys) const override {
    SpreadOf(context).score.Domains(nodes, keys);
  }
  bool Normalizes() const override { return true; }
  void NormalizeScore(const PodContext& context, std::span<ScoreGroup> groups) const override {
    SpreadOf(context).score.Normalize(groups);
  }

 private:
  void Count(const Pod& pod, NodeId node, int64_t change) {
    counters_.Count(pod, node, change);
    if (pod.promised) promised_pods_ += change;
  }

  // The pod's own constraints of one kind, or else the defaults, with their selectors complete.
  std::vector<SpreadConstraint> ConstraintsOf(const Pod& pod, bool required) const {
    const bool own = !pod.spec.spread.empty();
    if (!own && (args_.defaults.empty() || (required && !has_required_defaults_))) return {};
    const LabelSelector default_selector = own ? LabelSelector() : default_selectors_->For(pod);
    if (!own && default_selector.requirements.empty()) return {};
    std::vector<SpreadConstraint> constraints;
    for (const SpreadConstraint& given : own ? pod.spec.spread : args_.defaults) {
      if (given.required != required) continue;
      SpreadConstraint& constraint = constraints.emplace_back(given);
      if (!own) constraint.selector = default_selector;
      for (const Symbol& key : constraint.match_label_keys) {
        const Symbol* value = pod.labels.Find(key);
        if (value != nullptr && constraint.selector)
          constraint.selector->requirements.push_back(Requirement::Make(key, "In", {*value}));
      }
    }
    return constraints;
  }

  std::vector<SpreadRule> RulesOf(const Pod& pod, bool required, bool needs_all_keys) {
    const std::vector<SpreadConstraint> constraints = ConstraintsOf(pod, required);
    std::vector<SpreadRule> rules;
    std::vector<PodCounters::Request> requests;
    for (const SpreadConstraint& constraint : constraints) {
      DomainRule counted{.topology_key = constraint.topology_key};
      for (const SpreadConstraint& other : constraints) {
        if (needs_all_keys && &other != &constraint) counted.also_labelled.push_back(other.topology_key);
      }
      if (constraint.honor_node_affinity) {
        counted.node_selector = pod.spec.node_selector;
        counted.node_affinity = pod.spec.node_affinity.required;
      }
      if (constraint.honor_node_taints) counted.tolerations = pod.spec.tolerations;

      PodQuery peers{
          .selector = constraint.selector, .namespaces = std::vector{pod.ns}, .count_terminating = false};
      const bool pod_is_a_peer = peers.Matches(pod);
      // As upstream, an empty selector matches the pod itself and counts no other.
      if (peers.selector && peers.selector->requirements.empty()) peers.selector.reset();
      requests.push_back({peers, {maps_.Get(counted)}});
      rules.push_back({constraint, std::move(peers), pod_is_a_peer, nullptr,
                       maps_.Get({.topology_key = constraint.topology_key})});
    }
    std::vector<TallyPtr> tallies = counters_.Get(requests);
    for (size_t i = 0; i < rules.size(); ++i) rules[i].tally = std::move(tallies[i]);
    return rules;
  }

  SpreadArgs args_;
  bool has_required_defaults_;
  std::optional<DefaultSelectors> default_selectors_;
  DomainMaps maps_;
  PodCounters counters_;
  int64_t promised_pods_ = 0;
};

}  // namespace

PluginInfo PodTopologySpreadInfo() { return DescribePlugin<PodTopologySpread>("PodTopologySpread", 2); }

}  // namespace muster
