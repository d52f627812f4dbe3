#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "base/event_loop.h"

// A recorded workload, and a cluster to run it on.
namespace muster::sim {

struct TraceJob {
  std::string id;
  Duration submitted{};  // Relative to the first job's submission.
  Duration duration{};
  int64_t gpus = 0;
  int32_t priority = 0;
  Duration time_limit{};  // Zero for none.
  // Either may be empty.
  std::string queue;
  std::string user;
  std::string ns = "default";
};

struct TraceHost {
  std::string name;
  // Its domain at each level, the widest first. A name is unique only within the domain above.
  std::vector<std::string> path;
  int64_t gpus = 8;
};

struct TraceCluster {
  // Node label keys, the widest first. The last is called the rack.
  std::vector<std::string> levels;
  std::vector<TraceHost> hosts;  // Sorted by path and name.
  int64_t gpus_per_host = 8;     // The most GPUs that one pod requests.
  std::string gpu_resource = "nvidia.com/gpu";
  // The server has the nodes already. Nothing is known of their other resources, so pods ask for GPUs alone.
  bool exists = false;
};

// CSV with the columns submission_time and duration, in seconds, num_gpu, and optionally job_id, priority,
// time_limit, queue and user. The jobs come in the order of their submission. An error reads `SOURCE:LINE:
// column: problem`.
absl::StatusOr<std::vector<TraceJob>> ParseJobs(std::string_view text, const std::string& source);
absl::StatusOr<std::vector<TraceJob>> ReadJobs(const std::string& path);

// CSV with a column host. Each other column is a level, the widest first; `rack` becomes the node label
// example.com/rack.
absl::StatusOr<TraceCluster> ParseCluster(std::string_view text, const std::string& source);
absl::StatusOr<TraceCluster> ReadCluster(const std::string& path);

// Makes the jobs arrive `factor` times as fast. They run as long as before.
void CompressArrivals(std::vector<TraceJob>& jobs, double factor);
// Keeps that many whole racks, at even steps through the cluster.
void KeepRacks(TraceCluster& cluster, size_t racks);

}  // namespace muster::sim
