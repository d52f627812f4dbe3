#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "framework/cluster/node_set.h"

namespace muster {

// A node's rank for a pod: the higher score wins, then the higher tie-break.
struct NodeScore {
  auto operator<=>(const NodeScore&) const = default;

  int64_t score = 0;
  uint32_t tie_break = 0;
  NodeId node{};
};

// The best of `node_count` nodes on which all normalised and domain-wide plugins give equal results.
struct TopNode {
  NodeScore best;
  size_t node_count = 1;
  int64_t rank = 0;  // See RankPlugin.
};

// Feasible nodes in one heap for each value of Shape's traits. An update takes logarithmic time. Ranked nodes
// are also in a second heap, by rank, since a group's best node is the first of one of the two.
class NodeRanking {
 public:
  using Traits = absl::InlinedVector<int64_t, 4>;

  void Clear();
  void Grow(size_t slots) { places_.Grow(slots); }

  // Adds the node, or updates its score and traits. Either all nodes have a rank, or none.
  void Put(const NodeScore& node_score, const Traits& traits, std::optional<int64_t> rank);
  void Remove(NodeId node);

  // Appends the best node of each group, and the best of its lowest rank if that is lower.
  void ListTopNodes(std::vector<TopNode>& top_nodes) const;

 private:
  static constexpr uint32_t kUnranked = UINT32_MAX;

  struct Group {
    Traits traits;
    std::vector<NodeScore> heap;
    std::vector<NodeScore> by_rank;  // The rank is in the high bits of each score.
  };
  struct Place {
    uint32_t group = kUnranked;
    uint32_t position = 0;
    uint32_t position_by_rank = 0;
  };

  uint32_t GroupFor(const Traits& traits);
  // Sifts `node_score` up or down from `position` until the heap is in order.
  template <uint32_t Place::* kPosition>
  void Sift(std::vector<NodeScore>& heap, size_t position, const NodeScore& node_score);
  template <uint32_t Place::* kPosition>
  void Erase(std::vector<NodeScore>& heap, size_t position);

  std::vector<Group> groups_;
  std::vector<uint32_t> empty_groups_;
  absl::flat_hash_map<Traits, uint32_t> group_of_traits_;
  uint32_t last_group_ = kUnranked;
  NodeColumn<Place> places_;
};

}  // namespace muster
