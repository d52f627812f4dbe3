#pragma once

#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "cmd/scheduler/subcommands/sandbox.h"
#include "sim/trace/trace.h"

namespace muster {

// A trace whose queues, GPU models and topology levels have been looked up in one sandbox.
struct TraceSetup {
  sim::Trace trace;
  sim::TraceCluster cluster;
  // The node affinity for each value of TraceJob::gpu_model that restricts a job, as JSON for a pod's spec.
  absl::flat_hash_map<std::string, std::string> affinities;
  std::vector<std::string> notes;
};

// Fails if the sandbox has no nodes with accelerators, if a job names a queue or a level that it lacks, or if
// the jobs have too many pods.
absl::StatusOr<TraceSetup> SetUpTrace(sim::Trace trace, Sandbox& sandbox);

}  // namespace muster
