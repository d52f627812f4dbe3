#pragma once

#include <string>
#include <vector>

#include "tests/plugins/preemption/gpu_cluster.h"

namespace muster::test {

// The profile with these args of Consolidation.
std::string MoveArgs(const std::string& args);

// A pod of the ReplicaSet of its name, or of `owner`. It has not agreed to move.
Builder Replica(const std::string& name, int gpus, const std::string& owner = "");
Builder Movable(Builder pod);

// A GpuCluster that also plays the pods' controllers.
struct MovingCluster : GpuCluster {
  using GpuCluster::GpuCluster;

  void Start(const Builder& pod, int node);
  // Puts a pod of these GPUs on each of the first nodes. They are named a, b and so on, and are movable.
  void StartMovable(const std::vector<int>& gpus);
  // Submits the pod "job", and lets the time pass after which pods may be moved for it.
  void AwaitJob(int gpus = 8);
  void AwaitMove() { world.Run(5min + 30s); }
  // Makes the pod NAME-new in place of each evicted one, as a controller would.
  void Replace();
  // Does that, and ends the evicted pods.
  void FinishMove();
  std::string NodeOf(const std::string& pod) const { return world.Pod(pod).node; }
  // Has each eviction of this pod answered with the code; those in a dry run too, unless `only_real`.
  void RefuseEviction(const std::string& pod, int code, bool only_real = false);
};

}  // namespace muster::test
