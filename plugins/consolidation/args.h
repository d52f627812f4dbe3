#pragma once

#include <optional>
#include <vector>

#include "base/document.h"
#include "framework/model/labels.h"

namespace muster::consolidation {

// No move is larger, and no more pods are on their way at once, since all of them are stored in one Lease.
inline constexpr int64_t kMaxPodsUnderWay = 256;

// An operator's consent for the pods that meet all its conditions.
struct MovableRule {
  std::optional<LabelSelector> selector;
  std::optional<int32_t> max_priority;
  std::vector<Symbol> queues;
};

struct Args {
  Duration after = std::chrono::minutes(5);
  Duration rest = std::chrono::hours(1);
  int64_t max_pods_per_hour = 120;
  std::vector<MovableRule> movable;
};

Args ReadConsolidationArgs(const Field& field);

}  // namespace muster::consolidation
