#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "sim/builders.h"
#include "sim/fake_api_server.h"
#include "sim/trace/trace.h"
#include "sim/virtual_loop.h"

namespace muster::k8s {
class Pod;
}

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
  std::string reason;  // Why it waited at the end, if it has not finished.

  size_t evictions() const { return runs.size() - (finished ? 1 : 0); }
};

struct ReplayOptions {
  // Changes a job's pods before they are made, as by adding an annotation.
  std::function<void(const TraceJob& job, int64_t pod_count, Builder& pod)> decorate;
  // Called with the number of jobs that have arrived, once the scheduler has dealt with them.
  std::function<void(size_t jobs)> on_progress;
};

// Notes the start in a bound pod's status, as its kubelet would, unless the pod is gone.
void StartPod(const std::string& ns, const std::string& name, absl::Time now, ObjectStore& store);

// Returns a scheduler's message with the IDs of `jobs` in place of the names of their pods and gangs.
std::string WithJobIds(std::string_view message, std::span<const TraceJob> jobs);

// Returns the message of the pod's condition of that type; empty if it has none.
std::string ConditionMessage(const k8s::Pod& pod, std::string_view type);

int64_t GpusOf(const TraceCluster& cluster);

// How many pods a job has: one for each host's worth of GPUs, or for each of its nodes if those are more.
int64_t PodCountOf(const TraceJob& job, const TraceCluster& cluster);

// A job that states its nodes spreads its GPUs evenly. Any other fills each pod, and the last takes the rest.
int64_t GpusOfPod(const TraceJob& job, const TraceCluster& cluster, int64_t index);

// How many pods a replay makes, before any job starts anew.
int64_t PodCountOf(std::span<const TraceJob> jobs, const TraceCluster& cluster);

// Acts as users and kubelets on `server`, to which the caller has connected a scheduler `muster`. A job of
// several pods is a gang. It runs once all are bound, and restarts if it loses one. The replay ends when all
// jobs have finished, or nothing has run for a day after the last arrival. Returns one outcome for each job,
// with times from the replay's start.
std::vector<JobOutcome> Replay(std::span<const TraceJob> jobs, const TraceCluster& cluster, VirtualLoop& loop,
                               FakeApiServer& server, const ReplayOptions& options = {});

}  // namespace muster::sim
