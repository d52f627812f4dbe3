#include "framework/placement/node/scoring.h"

#include <algorithm>

namespace muster {
namespace {

int64_t Weighted(int64_t score, int64_t weight) { return std::clamp<int64_t>(score, 0, kMaxScore) * weight; }

MUSTER_VECTORISED void AddWeighted(const NodeColumn<int64_t>& raw, int64_t weight, NodeBlock block,
                                   NodeColumn<int64_t>& totals) {
  const auto scores = raw.BlockAt(block.first);
  // Two loops, since the compiler cannot prove that the columns do not alias.
  ScratchLanes<int64_t> added;
  for (size_t lane = 0; lane < kLanes; ++lane)
    added[lane] = Blend(block.bits, lane, Weighted(scores[lane], weight), 0);
  const auto sums = totals.BlockAt(block.first);
  for (size_t lane = 0; lane < kLanes; ++lane) sums[lane] += added[lane];
}

MUSTER_VECTORISED void RaiseToBest(const NodeColumn<int64_t>& totals, const NodeColumn<uint32_t>& tie_breaks,
                                   NodeBlock block, NodeScore& best) {
  const auto scores = totals.BlockAt(block.first);
  // No total is negative.
  int64_t highest = 0;
  for (size_t lane = 0; lane < kLanes; ++lane)
    highest = std::max(highest, Blend(block.bits, lane, scores[lane], 0));
  if (highest < best.score) return;
  uint64_t leaders = 0;
  for (size_t lane = 0; lane < kLanes; ++lane)
    leaders |= kBitOfLane[lane] & (scores[lane] == highest ? ~uint64_t{0} : 0);
  leaders &= block.bits;
  // The lane number is kept in the lowest bits of each rank.
  const auto ties = tie_breaks.BlockAt(block.first);
  ScratchLanes<int64_t> ranks;
  for (uint32_t lane = 0; lane < kLanes; ++lane)
    ranks[lane] = static_cast<int64_t>((ties[lane] * kLanes) + lane);
  int64_t top = 0;
  for (size_t lane = 0; lane < kLanes; ++lane) top = std::max(top, Blend(leaders, lane, ranks[lane], 0));
  const size_t lane = static_cast<size_t>(top) % kLanes;
  best = std::max(best, {highest, ties[lane], static_cast<NodeId>(IndexOf(block.first) + lane)});
}

}  // namespace

void Scoring::AddPlain(PreparedPod& pod, const PreparedPod::ScoreStage& stage, const NodeSet& nodes,
                       NodeColumn<int64_t>& totals) {
  raw_.Grow(pod.cluster().slots());
  stage.hook->Score(pod.ContextFor(stage.hook.index), nodes, raw_);
  const int64_t weight = stage.hook.weight;
  const auto add_block = [&](NodeBlock block) {
    AddWeighted(raw_, weight, block, totals);
    return true;
  };
  nodes.ForEachBlockOrNode(add_block, [&](NodeId node) { totals[node] += Weighted(raw_[node], weight); });
}

NodeColumn<int64_t>& Scoring::SumPlain(PreparedPod& pod, const NodeSet& nodes) {
  NodeColumn<int64_t>& totals = Totals(pod.cluster());
  const auto clear_block = [&](NodeBlock block) {
    std::ranges::fill(totals.BlockAt(block.first), 0);
    return true;
  };
  nodes.ForEachBlockOrNode(clear_block, [&](NodeId node) { totals[node] = 0; });
  for (const auto& stage : pod.scorers()) {
    if (stage.plain()) AddPlain(pod, stage, nodes, totals);
  }
  if (const int64_t bonus = pod.bonus(); bonus > 0) {
    const NodeColumn<int64_t>& ranks = Ranks(pod, nodes);
    const int64_t lowest = LowestOf(nodes, ranks);
    nodes.ForEach([&](NodeId node) { totals[node] += ranks[node] == lowest ? bonus : 0; });
  }
  return totals;
}

const NodeColumn<int64_t>& Scoring::Ranks(PreparedPod& pod, const NodeSet& nodes) {
  pod.Rank(nodes, raw_);
  return raw_;
}

NodeId BestOf(const NodeSet& nodes, const NodeColumn<int64_t>& totals, const ClusterState& cluster) {
  NodeScore best{.score = -1};
  const auto visit_block = [&](NodeBlock block) {
    RaiseToBest(totals, cluster.tie_breaks(), block, best);
    return true;
  };
  nodes.ForEachBlockOrNode(visit_block, [&](NodeId node) {
    best = std::max(best, {totals[node], cluster.tie_break(node), node});
  });
  return best.node;
}

void Scoring::AddDeferred(PreparedPod& pod, const NodeSet& nodes, std::span<TopNode> top_nodes) {
  raw_.Grow(pod.cluster().slots());
  for (const auto& stage : pod.scorers()) {
    if (stage.plain()) continue;
    const PodContext context = pod.ContextFor(stage.hook.index);
    stage.hook->Score(context, nodes, raw_);
    groups_.clear();
    for (const auto& [best, node_count, rank] : top_nodes)
      groups_.push_back({best.node, node_count, raw_[best.node]});
    stage.hook->NormalizeScore(context, groups_);
    for (size_t i = 0; i < top_nodes.size(); ++i) {
      top_nodes[i].best.score += Weighted(groups_[i].score, stage.hook.weight);
    }
  }
}

NodeColumn<int64_t>& Scoring::Totals(const ClusterState& cluster) {
  totals_.Grow(cluster.slots());
  return totals_;
}

}  // namespace muster
