#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proto/api_server.h"

namespace muster::race {

inline constexpr std::string_view kRaceNamespace = "default";
inline constexpr std::string_view kRaceSchedulerName = "racer";

// What Muster should reach against kube-scheduler at the size that the race has by default. A factor of 0
// sets no target.
struct Targets {
  int nodes = 5000;
  int pods = 5000;
  double times_faster = 0;  // Met too by reaching kShareOfCeiling, which alone applies at other sizes.
  double times_less_cpu = 0;
  double times_less_memory = 0;
  double share_of_plain = 0;  // Of Muster's own rate for as many plain pods, on as many nodes.
};
inline constexpr double kShareOfCeiling = 0.8;

inline constexpr std::string_view kPlainWorkload = "plain";

struct Workload {
  std::string_view name;
  // JSON to merge into plain pod number `index` of `count`.
  std::string (*pod_extras)(int index, int count);
  bool kube_scheduler_can_run = true;
  bool racks = false;    // The nodes are in racks and blocks, and the profile names those levels.
  bool devices = false;  // Each node has a ResourceSlice, and each pod a ResourceClaim.
  Targets targets;
};

std::span<const Workload> Workloads();
// Null if there is none of that name.
const Workload* FindWorkload(std::string_view name);

// How many pods of the workload a node has room for.
int PodsPerNode(const Workload& workload);

// The requests that fill an empty cluster. A batch needs those before it.
std::vector<std::vector<ApiRequest>> FillingRequests(const Workload& workload, int nodes, int pods);

// The scheduler's profile, in YAML's flow style.
std::string ProfileOf(const Workload& workload);

// Of pod `index`, spreading pods evenly.
ApiRequest BindingRequest(int index, int nodes);

}  // namespace muster::race
