#include "framework/cycle/scoring.h"

#include <algorithm>

namespace muster {
namespace {

int64_t Weighted(int64_t score, int64_t weight) { return std::clamp<int64_t>(score, 0, kMaxScore) * weight; }

}  // namespace

void Scoring::AddPlain(PreparedPod& pod, const PreparedPod::ScoreStage& stage, const NodeSet& nodes,
                       NodeColumn<int64_t>& totals) {
  raw_.Grow(pod.cluster().slots());
  stage.hook->Score(pod.ContextFor(stage.hook.index), nodes, raw_);
  const int64_t weight = stage.hook.weight;
  nodes.ForEach([&](NodeId node) { totals[node] += Weighted(raw_[node], weight); });
}

void Scoring::AddSettled(PreparedPod& pod, const NodeSet& nodes, std::span<Finalist> finalists) {
  raw_.Grow(pod.cluster().slots());
  for (const auto& stage : pod.scorers()) {
    if (stage.plain()) continue;
    const PodContext context = pod.ContextFor(stage.hook.index);
    stage.hook->Score(context, nodes, raw_);
    groups_.clear();
    for (const auto& [best, node_count] : finalists)
      groups_.push_back({best.node, node_count, raw_[best.node]});
    stage.hook->NormalizeScore(context, groups_);
    for (size_t i = 0; i < finalists.size(); ++i) {
      finalists[i].best.score += Weighted(groups_[i].score, stage.hook.weight);
    }
  }
}

NodeColumn<int64_t>& Scoring::Totals(const ClusterState& cluster) {
  totals_.Grow(cluster.slots());
  return totals_;
}

}  // namespace muster
