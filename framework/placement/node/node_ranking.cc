#include "framework/placement/node/node_ranking.h"

#include <algorithm>

#include "framework/plugin/ranking.h"

namespace muster {
namespace {

constexpr uint32_t kScoreBits = 63 - kRankBits;
constexpr int64_t kMaxRank = (int64_t{1} << kRankBits) - 1;
constexpr int64_t kScoresPerRank = int64_t{1} << kScoreBits;

NodeScore WithRank(NodeScore node_score, int64_t rank) {
  node_score.score = ((kMaxRank - rank) * kScoresPerRank) + std::min(node_score.score, kScoresPerRank - 1);
  return node_score;
}

int64_t RankIn(const NodeScore& with_rank) { return kMaxRank - (with_rank.score / kScoresPerRank); }

}  // namespace

void NodeRanking::Clear() {
  // The heaps keep their memory for the next shape.
  empty_groups_.clear();
  for (auto index = static_cast<uint32_t>(groups_.size()); index-- > 0;) {
    groups_[index].heap.clear();
    groups_[index].by_rank.clear();
    if (index > 0) groups_[index] = {};
    empty_groups_.push_back(index);
  }
  group_of_traits_.clear();
  last_group_ = kUnranked;
  places_.Clear();
}

void NodeRanking::Put(const NodeScore& node_score, const Traits& traits, std::optional<int64_t> rank) {
  Place& place = places_[node_score.node];
  if (place.group != kUnranked && groups_[place.group].traits != traits) Remove(node_score.node);
  if (place.group == kUnranked) {
    place.group = GroupFor(traits);
    place.position = place.position_by_rank = static_cast<uint32_t>(groups_[place.group].heap.size());
    groups_[place.group].heap.emplace_back();
    if (rank) groups_[place.group].by_rank.emplace_back();
  }
  Group& group = groups_[place.group];
  Sift<&Place::position>(group.heap, place.position, node_score);
  if (rank)
    Sift<&Place::position_by_rank>(group.by_rank, place.position_by_rank, WithRank(node_score, *rank));
}

template <uint32_t NodeRanking::Place::* kPosition>
void NodeRanking::Erase(std::vector<NodeScore>& heap, size_t position) {
  const NodeScore last = heap.back();
  heap.pop_back();
  if (position < heap.size()) Sift<kPosition>(heap, position, last);
}

void NodeRanking::Remove(NodeId node) {
  const Place place = std::exchange(places_[node], Place());
  if (place.group == kUnranked) return;
  Group& group = groups_[place.group];
  Erase<&Place::position>(group.heap, place.position);
  if (!group.by_rank.empty()) Erase<&Place::position_by_rank>(group.by_rank, place.position_by_rank);
  if (!group.heap.empty()) return;
  group_of_traits_.erase(group.traits);
  empty_groups_.push_back(place.group);
  last_group_ = kUnranked;
}

void NodeRanking::ListTopNodes(std::vector<TopNode>& top_nodes) const {
  for (const Group& group : groups_) {
    if (group.heap.empty()) continue;
    TopNode& top = top_nodes.emplace_back(TopNode{group.heap.front(), group.heap.size()});
    if (group.by_rank.empty()) continue;
    const NodeScore& lowest = group.by_rank.front();
    if (lowest.node == top.best.node) {
      top.rank = RankIn(lowest);
      continue;
    }
    // Its rank is higher than the other's, and how much does not matter.
    top.rank = kMaxRank + 1;
    --top.node_count;
    top_nodes.push_back({group.heap[places_[lowest.node].position], 1, RankIn(lowest)});
  }
}

uint32_t NodeRanking::GroupFor(const Traits& traits) {
  if (last_group_ != kUnranked && groups_[last_group_].traits == traits) return last_group_;
  const auto [entry, is_new] = group_of_traits_.try_emplace(traits);
  if (is_new) {
    if (empty_groups_.empty()) {
      empty_groups_.push_back(static_cast<uint32_t>(groups_.size()));
      groups_.emplace_back();
    }
    entry->second = empty_groups_.back();
    empty_groups_.pop_back();
    groups_[entry->second].traits = traits;
  }
  last_group_ = entry->second;
  return last_group_;
}

template <uint32_t NodeRanking::Place::* kPosition>
void NodeRanking::Sift(std::vector<NodeScore>& heap, size_t position, const NodeScore& node_score) {
  const auto fill = [&](const NodeScore& with) {
    heap[position] = with;
    places_[with.node].*kPosition = static_cast<uint32_t>(position);
  };
  while (position > 0 && heap[(position - 1) / 2] < node_score) {
    fill(heap[(position - 1) / 2]);
    position = (position - 1) / 2;
  }
  for (size_t child = (2 * position) + 1; child < heap.size(); child = (2 * position) + 1) {
    if (child + 1 < heap.size() && heap[child] < heap[child + 1]) ++child;
    if (heap[child] < node_score) break;
    fill(heap[child]);
    position = child;
  }
  fill(node_score);
}

}  // namespace muster
