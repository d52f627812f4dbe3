#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "proto/kinds/owners.pb.h"
#include "proto/kinds/workloads.pb.h"

// Reads from an owner's spec which pods its controller makes, and in which order. The scheduler foresees pods
// with these readers and the simulator makes pods with them, so the two cannot disagree.
namespace muster::owners {

// How many pods a Job runs.
struct JobSize {
  static JobSize Of(const k8s::JobSpec& spec);
  // Returns how many pods the Job wants alive once `done` have finished for good and `alive` exist.
  int64_t Wanted(int64_t done, int64_t alive) const;

  int64_t parallelism = 0;
  std::optional<int64_t> completions;
};

// Whether a StatefulSet creates each pod only once the one before it is Ready.
inline bool StartsInOrder(std::string_view pod_management_policy) {
  return pod_management_policy != "Parallel";
}

// What a replicated Job of a JobSet waits for.
struct JobDependency {
  size_t on = 0;          // The position of an earlier replicated Job.
  bool complete = false;  // That one must have completed, and not only be ready.
};
// Returns those of each replicated Job, from dependsOn and startupPolicy.
std::vector<std::vector<JobDependency>> DependenciesOf(const k8s::JobSet::Spec& spec);

// Whether a LeaderWorkerSet creates a group's workers only once its leader has a node.
inline bool WorkersFollowLeader(std::string_view startup_policy, bool has_exclusive_topology) {
  return startup_policy == "LeaderReady" || has_exclusive_topology;
}
// Returns the subgroup of a group's pod, of which the leader has index 0. `subgroup_size` is positive.
int64_t SubgroupOf(int64_t index, int64_t group_size, int64_t subgroup_size);

// An MPIJob of kubeflow.org/v2beta1, which has one launcher.
struct MpiRoles {
  static MpiRoles Of(const k8s::MpiJob::Spec& spec);

  int64_t workers = 0;
  bool launcher_last = false;       // It is created once all workers are ready.
  bool launcher_is_worker = false;  // It has index 0, and the workers start at 1.
};

// Returns the spec with each task's replicas, minAvailable and priority class as Volcano takes them.
k8s::VolcanoJob::Spec WithTaskDefaults(k8s::VolcanoJob::Spec spec);

}  // namespace muster::owners
