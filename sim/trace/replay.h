#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "sim/builders.h"
#include "sim/fake_api_server.h"
#include "sim/trace/trace.h"
#include "sim/virtual_loop.h"

namespace muster::sim {

// The first job is planned anew at every change, as ever. Doing so for all the others would be most of a
// replay.
inline constexpr Duration kPlanIntervalOfReplays = std::chrono::minutes(10);

// One stretch in which a job had all its pods bound.
struct JobRun {
  Duration start{};
  Duration end{};
  // For each pod, an index into TraceCluster::hosts.
  std::vector<size_t> hosts;
};

struct JobOutcome {
  // The first expected start and the earliest bound that its pods showed, before its first run.
  std::optional<Duration> estimate;
  std::optional<Duration> bound;
  // All but the last were cut short by an eviction, after which the job began anew.
  std::vector<JobRun> runs;
  bool finished = false;
};

struct ReplayOptions {
  // Changes a job's pods before they are made, as by adding an annotation.
  std::function<void(const TraceJob& job, int64_t pod_count, Builder& pod)> decorate;
  // Called with the number of jobs that have arrived, once the scheduler has dealt with them.
  std::function<void(size_t jobs)> on_progress;
};

// How many pods a job has: one for each host's worth of GPUs, the last with the rest.
int64_t PodCountOf(const TraceJob& job, const TraceCluster& cluster);

// How many pods a replay makes, before any job starts anew.
int64_t PodCountOf(std::span<const TraceJob> jobs, const TraceCluster& cluster);

// Acts as users and kubelets on `server`, to which the caller has connected a scheduler `muster`. A job of
// several pods is a gang. It runs once all are bound, and restarts if it loses one. The replay ends when all
// jobs have finished, or nothing has run for a day after the last arrival. Returns one outcome for each job,
// with times from the replay's start.
std::vector<JobOutcome> Replay(std::span<const TraceJob> jobs, const TraceCluster& cluster, VirtualLoop& loop,
                               FakeApiServer& server, const ReplayOptions& options = {});

}  // namespace muster::sim
