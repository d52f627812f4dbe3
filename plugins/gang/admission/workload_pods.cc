#include "plugins/gang/admission/workload_pods.h"

#include <algorithm>

#include "framework/plugin/pod_feed.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "plugins/gang/owners/kueue_links.h"

namespace muster::gang {
namespace {

bool IsWorkloadPod(const PodPtr& pod) {
  return pod && !pod->stand_in && !pod->terminating && HasKueueMarks(*pod);
}

}  // namespace

WorkloadPods::WorkloadPods(PluginHost& host, const KueueWorkloads& workloads,
                           std::function<void(const std::string&)> on_change)
    : workloads_(workloads), on_change_(std::move(on_change)) {
  host.shared().Get<PodFeed>(host).Listen(
      [this](const PodPtr& before, const PodPtr& after) { OnPodChanged(before, after); });
}

void WorkloadPods::OnPodChanged(const PodPtr& before, const PodPtr& after) {
  const bool matters =
      !before || !after || before->node_name != after->node_name || !SameSchedulingInputs(*before, *after);
  for (const PodPtr* pod : {&before, &after}) {
    if (!matters || !IsWorkloadPod(*pod)) continue;
    for (const std::string& link : KueueLinksOf(**pod)) {
      std::map<std::string, PodPtr>& pods = pods_by_link_[link];
      if (pod == &after) {
        pods[after->name] = after;
      } else if (pods.erase(before->name); pods.empty()) {
        pods_by_link_.erase(link);
      }
    }
    std::ranges::for_each(WorkloadsOf(**pod), on_change_);
  }
}

void WorkloadPods::OnWorkloadChanged(const std::string& key) {
  const KueueWorkload* workload = workloads_.Find(key);
  if (const auto old = links_by_workload_.extract(key)) {
    for (const std::string& link : old.mapped()) {
      const auto keys = workloads_by_link_.find(link);
      if (keys == workloads_by_link_.end()) continue;
      std::erase(keys->second, key);
      if (keys->second.empty()) workloads_by_link_.erase(keys);
    }
  }
  if (workload == nullptr || workload->state == KueueWorkload::State::kFinished ||
      workload->state == KueueWorkload::State::kReplaced)
    return;
  for (const std::string& link : links_by_workload_[key] = KueueLinksOf(*workload))
    workloads_by_link_[link].push_back(key);
}

std::vector<PodPtr> WorkloadPods::Of(const KueueWorkload& workload) const {
  std::vector<PodPtr> pods;
  for (const std::string& link : KueueLinksOf(workload)) {
    const auto found = pods_by_link_.find(link);
    if (found == pods_by_link_.end()) continue;
    for (const auto& [name, pod] : found->second) pods.push_back(pod);
  }
  std::ranges::sort(pods, {}, &Pod::name);
  pods.erase(std::ranges::unique(pods).begin(), pods.end());
  return pods;
}

std::vector<std::string> WorkloadPods::WorkloadsOf(const Pod& pod) const {
  std::vector<std::string> keys;
  if (!HasKueueMarks(pod)) return keys;
  for (const std::string& link : KueueLinksOf(pod)) {
    if (const auto found = workloads_by_link_.find(link); found != workloads_by_link_.end())
      keys.insert(keys.end(), found->second.begin(), found->second.end());
  }
  return keys;
}

bool IsInPodSet(const Pod& pod, const KueuePodSet& set, std::span<const KueuePodSet> all) {
  // A plain pod gets the label only as its gate is lifted.
  return all.size() == 1 || set.name == ValueOf(pod.labels, Keys().kueue_pod_set) ||
         set.name == ValueOf(pod.annotations, Keys().kueue_role_hash);
}

}  // namespace muster::gang
