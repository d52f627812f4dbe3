#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "bench/race/results.h"
#include "bench/race/workload.h"

namespace muster::race {

// One contestant, one workload, one empty control plane.
struct Heat {
  std::string kubeconfig;
  const Workload* workload = nullptr;
  int nodes = 0;
  int pods = 0;
  std::string contestant;  // kMuster, kKubeScheduler or kCeiling.
  std::string program;     // The scheduler's path.
  std::string folder;      // Gets the contestant's configuration and log.
};

// Creates the nodes and the backlog, starts the contestant, and measures it until its events are written.
absl::StatusOr<Result> RunHeat(const Heat& heat);

// The ceiling, which RunHeat starts as a process of its own: binds the backlog without reading or deciding
// anything, and writes no events. Returns only if that fails.
absl::Status BindOnly(const Heat& heat);

}  // namespace muster::race
