#pragma once

#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "framework/placement/gang/capacity_estimate.h"

namespace muster {

// An exhaustive search that ignores scores and stops once the minimums are met. It skips states that the
// capacity estimate rules out, that only swap equivalent members or nodes, or that it has visited.
class Backtracking {
 public:
  enum class Outcome : uint8_t { kMet, kImpossible, kGaveUp };

  Backtracking(DraftPlan& draft, const NodePicker::Area& area, std::span<const MemberKind> kinds,
               Minimums& minimums);

  // Leaves the draft and the minimums unchanged unless it returns kMet.
  Outcome Run() { return Descend(); }

 private:
  struct Move {
    size_t kind = 0;
    std::optional<NodeId> node;  // If unset, the move gives up on the rest of this kind.
    size_t skipped = 0;          // See FilterPlugin::PickLaterOn.
  };

  Outcome Descend();
  std::vector<Move> Moves();
  Outcome Make(const Move& move);

  DraftPlan& draft_;
  NodePicker::Area area_;
  std::span<const MemberKind> kinds_;
  Minimums& minimums_;
  std::vector<int64_t> left_;  // The unplaced members of each kind. They are placed in order.
  absl::flat_hash_map<NodeId, uint64_t> occupants_;
  uint64_t state_ = 0;  // A hash of the moves made, independent of their order.
  absl::flat_hash_set<uint64_t> visited_;
  size_t depth_ = 0;
};

}  // namespace muster
