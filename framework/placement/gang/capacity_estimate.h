#pragma once

#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/placement/gang/member_kinds.h"

namespace muster {

// An upper bound on where each kind of member could still go, given what a draft has already placed.
class CapacityEstimate {
 public:
  struct KindCapacity {
    NodeSet open;  // The nodes that pass the filters now.
    // The nodes that may pass once siblings are placed, each with the most such members it could hold.
    std::vector<std::pair<NodeId, int64_t>> rooms;
    int64_t total_room = 0;
    bool awaits_siblings = false;  // Placing a sibling may make another node pass.
    // A hash of each node's topology domains under inter-pod rules, and of the shared choices that a member
    // would make there. A node is omitted if neither reaches beyond it.
    absl::flat_hash_map<NodeId, uint64_t> domains;
    // A hash of what each node has left to allocate, from the filters of Scope::kNode. Zeros are omitted.
    absl::flat_hash_map<NodeId, uint64_t> supply_keys;
  };

  // `left` says how many of each kind are still to be placed.
  CapacityEstimate(DraftPlan& draft, const NodePicker::Area& area, std::span<const MemberKind> kinds,
                   std::span<const int64_t> left);

  const KindCapacity& operator[](size_t kind) const { return capacities_[kind]; }

  // Checks each kind's capacity separately. False proves that the minimums cannot be met.
  bool AllowsEachKind(const Minimums& minimums) const;
  // Checks kinds that compete for nodes by counting all as the smallest. False proves `needed` too many.
  bool AllowsKindsTogether(int64_t needed) const;

  // Returns the open nodes of a kind, fullest first, omitting those equivalent to an earlier one for all
  // kinds. `occupants` has a hash of the members that the draft has on each node.
  std::vector<NodeId> DistinctNodes(size_t kind,
                                    const absl::flat_hash_map<NodeId, uint64_t>& occupants) const;

 private:
  void AddSharedChoices(size_t kind, PreparedPod& prepared);
  int64_t MostOf(size_t kind) const { return std::min(left_[kind], capacities_[kind].total_room); }
  absl::flat_hash_map<NodeId, uint64_t> Signatures() const;

  DraftPlan& draft_;
  std::span<const MemberKind> kinds_;
  std::span<const int64_t> left_;
  std::vector<KindCapacity> capacities_;
  mutable absl::flat_hash_map<NodeId, uint64_t> signatures_;
};

// Mixes a value into a 64-bit hash that is the same in every process. A collision can make the search miss a
// placement, but never accept a wrong one.
constexpr uint64_t HashCombine(uint64_t hash, uint64_t value) {
  hash = (hash ^ (value + 0x632BE59BD9B4E019ULL)) * 0x9E3779B97F4A7C15ULL;
  hash = (hash ^ (hash >> 32U)) * 0xD6E8FEB86659FD93ULL;
  return hash ^ (hash >> 32U);
}

}  // namespace muster
