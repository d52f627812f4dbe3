#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace muster::race {

inline constexpr std::string_view kMuster = "muster";
inline constexpr std::string_view kKubeScheduler = "kube-scheduler";
inline constexpr std::string_view kCeiling = "ceiling";

struct Result {
  std::string workload;
  int nodes = 0;
  int pods = 0;
  std::string contestant;
  double pods_per_second = 0;  // From the first binding to the last.
  double cpu_ms_per_pod = 0;   // From the start of the process until its events are written.
  double peak_mib = 0;
  double seconds_to_first = 0;
  double events = 0;              // Pods whose Scheduled event arrived.
  double referee_ms_per_pod = 0;  // The CPU that timing the heat took.
};

// The fields in order, between tabs.
std::string ToLine(const Result& result);
absl::StatusOr<std::vector<Result>> ReadResults(const std::string& path);

// A table for each workload and size, of medians over the runs, with Muster's ratios and targets.
std::string Report(const std::vector<Result>& results);

}  // namespace muster::race
