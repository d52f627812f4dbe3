#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "bench/race/workload.h"

namespace muster::race {

inline constexpr std::string_view kMuster = "muster";
inline constexpr std::string_view kKubeScheduler = "kube-scheduler";
inline constexpr std::string_view kCeiling = "ceiling";

struct Result {
  std::string workload;
  Size size;
  std::string contestant;
  double pods_per_second = 0;  // From the first binding to the last.
  double cpu_ms_per_pod = 0;   // From the start of the process until its events are written.
  double peak_mib = 0;
  double seconds_to_first = 0;
  double decision_us = 0;  // The mean, by the scheduler's own metric.
  double events = 0;       // Pods whose Scheduled event arrived.
  // To binding: from creation where the pods trickle, and from a pod's end on a full cluster.
  double median_latency_ms = 0;
  double p99_latency_ms = 0;
  // On a full cluster, this and the CPU are for each pod that ends, and leave out the first pass.
  double writes_per_pod = 0;
};

// The medians over the runs of one workload at one size.
struct Race {
  const Workload* workload = nullptr;
  Size size;
  size_t runs = 0;
  std::optional<Result> muster;
  std::optional<Result> peer;
  std::optional<Result> ceiling;
};

// The fields in order, between tabs.
std::string ToLine(const Result& result);
// From a file of such lines, in the order of Workloads().
absl::StatusOr<std::vector<Race>> ReadRaces(const std::string& path);

}  // namespace muster::race
