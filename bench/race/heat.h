#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "bench/race/results.h"
#include "bench/race/workload.h"

namespace muster::race {

// One contestant on one workload.
struct Heat {
  std::string cluster;  // The folder of scripts/control-plane.sh. It gets the contestant's files too.
  const Workload* workload = nullptr;
  Size size;
  std::string contestant;  // kMuster, kKubeScheduler or kCeiling.
  std::string program;     // The scheduler's path.
  int port = 0;            // A free one, for its metrics.
};

// Creates the nodes, the other pods and the backlog in an empty cluster.
absl::Status FillCluster(const Heat& heat);

// Starts the contestant on the filled cluster, and measures it until its events are written.
absl::StatusOr<Result> RunHeat(const Heat& heat);

// The ceiling, which RunHeat starts as a process of its own: binds the backlog without reading or deciding
// anything, and writes no events. Returns only if that fails.
absl::Status BindOnly(const Heat& heat);

}  // namespace muster::race
