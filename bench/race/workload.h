#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bench/race/objects.h"

namespace muster::race {

struct Size {
  bool operator==(const Size&) const = default;

  int nodes = 5000;
  int pods = 5000;  // Those that are measured.
};

// How many pods end in a heat on a full cluster, if it has the nodes and the waiting pods for that.
inline constexpr int kCompletions = 300;

// What a workload adds to the targets that all have. A factor of 0 sets no target.
struct Targets {
  double times_less_cpu = 0;
  double times_quicker_decision = 200;
  double times_sooner_first_bind = 1;
};

struct Workload {
  std::string_view name;
  Size size;
  // Measured pod number `index` of `count`.
  PodDraft (*pod)(int index, int count);
  // The pods that are there before, in another namespace: how many for each node, and the draft of each.
  int others_per_node = 0;
  PodDraft (*other)(int index, int nodes) = nullptr;
  // What happens on each of the 20 ticks of a second while the contestant runs.
  ApiRequest (*meanwhile)(int tick, int nodes) = nullptr;
  Detail detail = Detail::kSmall;
  bool trickles =
      false;  // The pods come one to a tick, to a scheduler that is running, and not as a backlog.
  // The pods wait on a full cluster. Once all have been tried, one running pod ends on each tick.
  bool full = false;
  bool gangs = false;    // kube-scheduler 1.34 has none.
  bool racks = false;    // The profile names blocks and racks as levels.
  bool devices = false;  // Each node has a ResourceSlice, and each pod a ResourceClaim.
  // A pod takes only its bind, so that a client that only binds is a ceiling for it.
  bool has_ceiling = true;
  // The rate counts from the contestant's start, since it may do all evictions before its first binding.
  bool timed_from_start = false;
  Targets targets;
};

std::span<const Workload> Workloads();
// Null if there is none of that name.
const Workload* FindWorkload(std::string_view name);

// The scheduler's profile, in YAML's flow style.
std::string ProfileOf(const Workload& workload);

}  // namespace muster::race
