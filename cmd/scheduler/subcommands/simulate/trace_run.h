#pragma once

#include <span>
#include <string>

#include "cmd/scheduler/subcommands/sandbox.h"
#include "explain/page/page.h"

namespace muster {

struct TraceRun {
  bool all_placed() const { return history.figures.unfinished == 0; }
  std::string AsText() const;
  std::string AsJson() const;

  size_t jobs = 0;
  size_t hosts = 0;
  Duration span{};  // The time from the first arrival to the last.
  explain::History history;
  v1::Overview overview;  // The state as of the last arrival.
};

// Replays the jobs on the sandbox's nodes with accelerators, with a progress bar if standard error is a
// terminal. Fails if there are no such nodes, or the jobs have too many pods.
absl::StatusOr<TraceRun> ReplayTrace(std::vector<sim::TraceJob> jobs, Sandbox& sandbox);

}  // namespace muster
