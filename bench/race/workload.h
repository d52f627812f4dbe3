#pragma once

#include <span>
#include <string>
#include <string_view>

#include "proto/resource_type.h"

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
};
inline constexpr double kShareOfCeiling = 0.8;

struct Workload {
  std::string_view name;
  // JSON to merge into plain pod number `index` of `count`.
  std::string (*pod_extras)(int index, int count);
  bool kube_scheduler_can_run = true;
  Targets targets;
};

std::span<const Workload> Workloads();
// Null if there is none of that name.
const Workload* FindWorkload(std::string_view name);

// Every node has room for this many pods of any workload.
inline constexpr int kPodsPerNode = 110;

Object MakeNode(int index);
Object MakePod(const Workload& workload, int index, int count);
// Of pod `index`, spreading pods evenly.
Object MakeBinding(int index, int nodes);

}  // namespace muster::race
