#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "plugins/gang/owners/kueue_workloads.h"

namespace muster::gang {

// Finds the unfinished pods of a Kueue Workload that are not terminating, and the Workload of a pod.
class WorkloadPods {
 public:
  // Construct it along with the plugin. `on_change` gets the ObjectKey of each Workload whose pods change.
  WorkloadPods(PluginHost& host, const KueueWorkloads& workloads,
               std::function<void(const std::string&)> on_change);

  // Call this when the Workload with this ObjectKey has come, changed or gone.
  void OnWorkloadChanged(const std::string& key);

  // Returns the pods by name.
  std::vector<PodPtr> Of(const KueueWorkload& workload) const;
  // Returns the ObjectKeys of the Workloads that the pod may belong to. An elastic job has several.
  std::vector<std::string> WorkloadsOf(const Pod& pod) const;

 private:
  void OnPodChanged(const PodPtr& before, const PodPtr& after);

  const KueueWorkloads& workloads_;
  std::function<void(const std::string&)> on_change_;
  absl::flat_hash_map<std::string, std::map<std::string, PodPtr>> pods_by_link_;
  absl::flat_hash_map<std::string, std::vector<std::string>> workloads_by_link_;
  absl::flat_hash_map<std::string, std::vector<std::string>> links_by_workload_;
};

// Returns whether the pod, which is one of the Workload's, is of this set.
bool IsInPodSet(const Pod& pod, const KueuePodSet& set, std::span<const KueuePodSet> all);

}  // namespace muster::gang
