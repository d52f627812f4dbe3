#pragma once

#include <string>
#include <vector>

#include "cmd/scheduler/subcommands/simulate/input_pods.h"
#include "cmd/scheduler/subcommands/simulate/trace_setup.h"
#include "explain/page/page.h"

namespace muster {

// What became of the jobs of a trace, and of the pods that were there before them.
struct TraceRun {
  // Whether every job has finished, and every pod of the input runs.
  bool all_placed() const;
  std::string AsText() const;
  std::string AsJson() const;

  // The time from submission to the first start; nothing if the job never started.
  std::optional<Duration> WaitOf(size_t job) const;
  size_t InputPodsThatAre(InputPod::State state) const;

  sim::Trace trace;
  sim::TraceCluster cluster;
  std::vector<sim::JobOutcome> outcomes;  // One for each job of `trace`.
  std::vector<InputPod> input_pods;
  std::vector<sim::Omissions::PodOnNode> on_missing_nodes;  // These are not among those.
  // Its evictions and lost work include those of the input's pods.
  explain::History history;
  v1::Overview overview;  // The state as of the last arrival.
};

// Replays the jobs, with a progress bar if standard error is a terminal.
TraceRun ReplayTrace(TraceSetup setup, Sandbox& sandbox);

}  // namespace muster
