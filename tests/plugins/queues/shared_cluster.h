#pragma once

#include <map>
#include <string>

#include "tests/plugins/preemption/gpu_cluster.h"

namespace muster::test {

// A profile with these args for Queues, and racks as its one level. `more` is further entries of
// pluginConfig.
std::string QueuesProfile(const std::string& args, const std::string& more = "");
// A pod that names its queue, and runs to completion.
Builder PodOf(const std::string& queue, int gpus, int priority = 0);
double QueueMetric(const std::string& name, const std::string& queue, const std::string& resource = "gpu",
                   const std::string& pool = "");

// A GpuCluster with queues, whose pods are created again when they are evicted.
struct SharedCluster : GpuCluster {
  SharedCluster(int nodes, const std::string& args, int per_rack = 2, const std::string& more = "");

  // Creates PREFIX-0, PREFIX-1 and so on, and lets the scheduler act.
  void Submit(int count, const std::string& prefix, const Builder& pod);
  void SubmitGang(int size, const std::string& name, const Builder& pod);
  // Ends and replaces the evicted pods until nothing is evicted for a minute. Returns all that were.
  Names Settle();
  void Finish(const std::string& name);

  int evictions = 0;

 private:
  std::map<std::string, Builder> templates_;
};

}  // namespace muster::test
