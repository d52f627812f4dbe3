#include "framework/placement/node/shape.h"

namespace muster {

size_t Shape::Refresh(PreparedPod& pod, const NodeSet* within, Scoring& scoring) {
  const ClusterState& cluster = pod.cluster();
  if (seen_ == cluster.journal().position()) return 0;
  std::optional<Journal::Changes> changes =
      seen_ ? cluster.journal().Since(*seen_, cluster.slots()) : std::nullopt;
  seen_ = cluster.journal().position();

  const bool full_pass = !changes;
  if (full_pass) {
    passes_static_.Clear();
    static_score_.Clear();
    traits_.clear();
    ranking_.Clear();
    const NodeSet all(cluster.nodes());
    changes = {all, all};
  }
  ranking_.Grow(cluster.slots());
  if (within != nullptr) {
    changes->any.Intersect(*within);
    changes->objects.Intersect(*within);
  }

  if (full_pass || !changes->objects.empty()) {
    if (!full_pass) changes->objects.ForEach([&](NodeId node) { passes_static_.Set(node, false); });
    changes->objects.Intersect(cluster.nodes());
    RedoStatic(pod, std::move(changes->objects), scoring);
  }
  const size_t redone = changes->any.Count();
  NodeSet feasible = changes->any;
  feasible.Intersect(passes_static_);
  RedoPerNode(pod, feasible, scoring);
  if (!full_pass) {
    changes->any.Subtract(feasible);
    changes->any.ForEach([&](NodeId node) { ranking_.Remove(node); });
  }
  return redone;
}

void Shape::RedoStatic(PreparedPod& pod, NodeSet nodes, Scoring& scoring) {
  pod.Filter(Scope::kStatic, nodes);
  passes_static_.Unite(nodes);
  bool zeroed = false;
  for (const auto& stage : pod.scorers()) {
    if (!stage.plain() || stage.scope != Scope::kStatic) continue;
    if (!std::exchange(zeroed, true)) {
      static_score_.Grow(pod.cluster().slots());
      nodes.ForEach([&](NodeId node) { static_score_[node] = 0; });
    }
    scoring.AddPlain(pod, stage, nodes, static_score_);
  }
  RedoTraits(pod, nodes, true);
}

void Shape::RedoPerNode(PreparedPod& pod, NodeSet& nodes, Scoring& scoring) {
  pod.Filter(Scope::kNode, nodes);
  if (nodes.empty()) return;
  const ClusterState& cluster = pod.cluster();
  NodeColumn<int64_t>& totals = scoring.Totals(cluster);
  const bool has_static_score = static_score_.size() > 0;
  nodes.ForEach([&](NodeId node) { totals[node] = has_static_score ? static_score_[node] : 0; });
  for (const auto& stage : pod.scorers()) {
    if (stage.plain() && stage.scope == Scope::kNode) scoring.AddPlain(pod, stage, nodes, totals);
  }
  RedoTraits(pod, nodes, false);

  const NodeColumn<int64_t>* ranks = pod.bonus() > 0 ? &scoring.Ranks(pod, nodes) : nullptr;
  NodeRanking::Traits traits(traits_.size());
  nodes.ForEach([&](NodeId node) {
    for (size_t i = 0; i < traits.size(); ++i) traits[i] = traits_[i][node];
    ranking_.Put({totals[node], cluster.tie_break(node), node}, traits,
                 ranks != nullptr ? std::optional((*ranks)[node]) : std::nullopt);
  });
}

void Shape::RedoTraits(PreparedPod& pod, const NodeSet& nodes, bool static_ones) {
  size_t used = 0;
  const auto next_column = [&]() -> NodeColumn<int64_t>& {
    if (used == traits_.size()) traits_.emplace_back();
    traits_[used].Grow(pod.cluster().slots());
    return traits_[used++];
  };
  for (const auto& [hook, scope] : pod.filters()) {
    if (scope != Scope::kDomain) continue;
    NodeColumn<int64_t>& keys = next_column();
    if (!static_ones) hook->FilterDomains(pod.ContextFor(hook.index), nodes, keys);
  }
  for (const auto& stage : pod.scorers()) {
    if (stage.plain()) continue;
    NodeColumn<int64_t>& column = next_column();
    if ((stage.scope == Scope::kStatic) != static_ones) continue;
    if (stage.scope == Scope::kDomain) {
      stage.hook->ScoreDomains(pod.ContextFor(stage.hook.index), nodes, column);
    } else {
      stage.hook->Score(pod.ContextFor(stage.hook.index), nodes, column);
    }
  }
}

}  // namespace muster
