#pragma once

#include <span>
#include <string>
#include <vector>

#include "sim/fake_api_server.h"
#include "sim/input/manifests.h"

namespace muster::sim {

struct LoadOptions {
  // For objects that name none.
  std::string ns = "default";
  std::string scheduler_name;
  // New objects are created then.
  absl::Time now;
  // The store has a real cluster in it, so what it lacks does not exist.
  bool whole_cluster = false;
};

// Applies the manifests to `server` as a cluster would: with defaults, pods for workloads, and claims for
// pods. Kinds that none of the server's clients watches are skipped. Returns a note for each thing that it
// skipped or assumed. Workloads past the limits of sim/input/expansion_budget.h are refused before any pod
// is made.
absl::StatusOr<std::vector<std::string>> Apply(std::span<const Manifest> manifests,
                                               const LoadOptions& options, FakeApiServer& server);

}  // namespace muster::sim
