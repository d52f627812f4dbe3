#include <algorithm>

#include "base/document.h"
#include "framework/cluster/node_matching.h"
#include "framework/model/affinity.h"
#include "framework/model/selector_reader.h"
#include "framework/plugin/ranking.h"
#include "framework/plugin/registration.h"
#include "plugins/builtin.h"

namespace muster {
namespace {

constexpr std::string_view kRequiredKey = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view kPreferredKey = "preferredDuringSchedulingIgnoredDuringExecution";

NodeSelectorTerm ReadTerm(const Field& field) {
  field.AllowOnly({"matchExpressions", "matchFields"});
  NodeSelectorTerm term;
  for (const Field& item : field["matchExpressions"].Items()) {
    const std::string op =
        item["operator"].Required().OneOf({"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"});
    term.labels.push_back(ReadRequirement(item, op));
  }
  for (const Field& item : field["matchFields"].Items()) {
    item["key"].Required().OneOf({"metadata.name"});
    term.names.push_back(ReadRequirement(item, item["operator"].Required().OneOf({"In", "NotIn"})));
    if (term.names.back().values.size() != 1) item["values"].Fail("expected exactly one node name");
  }
  return term;
}

// Reads a node affinity from a profile file. The API server has not seen it, so all of it is checked here.
NodeAffinityRules ReadNodeAffinity(const Field& field) {
  field.AllowOnly({kRequiredKey, kPreferredKey});
  NodeAffinityRules rules;
  if (const Field required = field[kRequiredKey]; required.present()) {
    required.AllowOnly({"nodeSelectorTerms"});
    rules.required.emplace();
    for (const Field& item : required["nodeSelectorTerms"].Items()) rules.required->push_back(ReadTerm(item));
  }
  for (const Field& item : field[kPreferredKey].Items()) {
    item.AllowOnly({"weight", "preference"});
    rules.preferred.push_back({item["weight"].Int(0, 0, INT32_MAX), ReadTerm(item["preference"])});
  }
  return rules;
}

// The only nodes that can match, if every term names one.
std::optional<std::vector<Symbol>> PinnedNames(const NodeSelector& selector) {
  if (selector.empty()) return std::nullopt;
  std::vector<Symbol> names;
  for (const NodeSelectorTerm& term : selector) {
    const auto pin = std::ranges::find(term.names, Requirement::Op::kIn, &Requirement::op);
    if (pin == term.names.end()) return std::nullopt;
    const auto agrees = [&](const Requirement& other) {
      return other.op != pin->op || other.values == pin->values;
    };
    if (std::ranges::all_of(term.names, agrees)) names.push_back(pin->values[0]);
  }
  return names;
}

class NodeAffinity final : public PreFilterPlugin,
                           public FilterPlugin,
                           public PreScorePlugin,
                           public ScorePlugin,
                           public RankRivalPlugin {
 public:
  static NodeAffinityRules ReadArgs(const Field& args) {
    args.AllowOnly({"addedAffinity"});
    return ReadNodeAffinity(args["addedAffinity"]);
  }

  explicit NodeAffinity(NodeAffinityRules added) : added_(std::move(added)) {}

  PreFilterResult PreFilter(const PodContext& context) override {
    const PodSpec& spec = context.pod.spec;
    if (!spec.node_affinity.required)
      return {Verdict::SkipIf(spec.node_selector.empty() && !added_.required)};
    const auto names = PinnedNames(*spec.node_affinity.required);
    if (!names) return {};
    if (names->empty()) return {Verdict::Unresolvable("pod affinity terms conflict")};
    NodeSet only;
    for (const Symbol& name : *names) {
      if (const auto node = context.cluster.Find(name)) only.Add(*node);
    }
    return {.only = std::move(only)};
  }

  Scope SignFilter(const PodContext& context, ShapeKey& key) const override {
    key.Add(context.pod.spec.node_selector, context.pod.spec.node_affinity.required);
    return Scope::kStatic;
  }

  void Filter(const PodContext& context, Candidates& candidates) const override {
    NodeSet matching = candidates.nodes();
    if (added_.required) {
      KeepMatching(context.cluster, *added_.required, matching);
      candidates.KeepOnly(
          {Verdict::Code::kUnresolvable, "node(s) didn't match scheduler-enforced node affinity"}, matching);
    }
    KeepMatching(context.cluster, context.pod.spec, matching);
    candidates.KeepOnly({Verdict::Code::kUnresolvable, "node(s) didn't match Pod's node affinity/selector"},
                        matching);
  }

  Verdict PreScore(const PodContext& context) override {
    return Verdict::SkipIf(added_.preferred.empty() && context.pod.spec.node_affinity.preferred.empty());
  }

  // The ranks heed a pod's own preferences, but do not know the profile's.
  Wish WishFor(const Pod& /*pod*/) const override {
    return added_.preferred.empty() ? Wish::kNone : Wish::kAsked;
  }
  Scope SignScore(const PodContext& context, ShapeKey& key) const override {
    key.Add(context.pod.spec.node_affinity.preferred);
    return Scope::kStatic;
  }

  void Score(const PodContext& context, const NodeSet& nodes, NodeColumn<int64_t>& scores) const override {
    nodes.ForEach([&](NodeId node) { scores[node] = 0; });
    for (const NodeAffinityRules* rules : {&added_, &context.pod.spec.node_affinity}) {
      for (const PreferredNodeTerm& preferred : rules->preferred) {
        NodeSet matching = nodes;
        KeepMatching(context.cluster, preferred.term, matching);
        matching.ForEach([&](NodeId node) { scores[node] += preferred.weight; });
      }
    }
  }

  bool Normalizes() const override { return true; }
  void NormalizeScore(const PodContext& /*context*/, std::span<ScoreGroup> groups) const override {
    ScaleToMaxScore(groups, false);
  }

 private:
  NodeAffinityRules added_;
};

}  // namespace

PluginInfo NodeAffinityInfo() { return DescribePlugin<NodeAffinity>("NodeAffinity", 2); }

}  // namespace muster
