#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/trace/trace.h"

namespace muster::replay {

inline constexpr std::string_view kHeliosFile = "helios-venus-2vc-sept2020.csv";

// Each job's queue is its team.
absl::StatusOr<std::vector<sim::TraceJob>> ReadHelios(const std::string& path);

// Returns so many nodes of 8 GPUs, in no domains.
sim::TraceCluster ClusterOf(int nodes);

}  // namespace muster::replay
