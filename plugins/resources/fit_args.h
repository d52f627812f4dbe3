#pragma once

#include <array>
#include <string>
#include <vector>

#include "plugins/resources/utilization.h"

namespace muster {

struct FitArgs {
  enum class Strategy : uint8_t { kLeastAllocated, kMostAllocated, kRequestedToCapacityRatio };

  // Whether the filter leaves this resource out.
  bool Ignores(const Symbol& resource) const;

  Strategy strategy = Strategy::kLeastAllocated;
  std::vector<WeightedResource> resources;
  // For kRequestedToCapacityRatio: the score at each percentage of utilization.
  std::array<int64_t, 101> ratio_scores{};
  std::vector<std::string> ignored_resources;
  std::vector<std::string> ignored_groups;
};

FitArgs ReadFitArgs(const Field& args);

}  // namespace muster
