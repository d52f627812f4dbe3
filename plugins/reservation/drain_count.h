#pragma once

#include <optional>
#include <vector>

#include "framework/plugin/cycle_points.h"

namespace muster::reservation {

// Follows, by sums of resources, how many of a gang's members would fit as pods end. The count is never too
// low, and spares a search the trials of all the ends that cannot be enough.
class DrainCount {
 public:
  // Returns nothing if the gang has too many kinds of member to count.
  static std::optional<DrainCount> For(const Unit& unit, WhatIf& what_if);

  void End(const Pod& pod, NodeId node);
  // Whether enough members might fit within one of the gang's bounds.
  bool is_enough() const { return enough_.has_value(); }
  // Whether the node is in that bound, and would take a member.
  bool Helps(NodeId node) const;

 private:
  struct Kind {
    const Pod* sample = nullptr;
    int64_t count = 0;
    std::vector<int64_t> needs;  // One for each resource.
    NodeBitset suitable;
    NodeColumn<int64_t> slots;
  };
  static constexpr size_t kNoBound = 0;

  DrainCount(size_t needed, WhatIf& what_if, std::vector<Kind> kinds);
  size_t BoundOf(NodeId node);
  void Recount(NodeId node);

  size_t needed_;
  WhatIf* what_if_;
  std::vector<Kind> kinds_;
  std::vector<Symbol> resources_;
  std::vector<NodeColumn<int64_t>> free_;  // One for each resource.
  NodeColumn<size_t> bounds_;              // Each node's index into `slots_in_`.
  std::vector<std::vector<int64_t>> slots_in_;
  std::optional<size_t> enough_;
};

}  // namespace muster::reservation
