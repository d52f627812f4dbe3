#include "bench/race/workload.h"

#include <algorithm>
#include <array>
#include <memory>

#include "base/check.h"
#include "base/text.h"
#include "proto/json.h"
#include "proto/node.pb.h"
#include "proto/pod.pb.h"

namespace muster::race {
namespace {

std::string Plain(int /*index*/, int /*count*/) { return "{}"; }

template <int kSize>
std::string GangMember(int index, int count) {
  const int gang = index / kSize;
  return Cat(R"({"metadata": {"labels": {"muster.sched/gang": "gang-)", gang,
             R"("}, "annotations": {"muster.sched/min-count": ")", std::min(kSize, count - (gang * kSize)),
             R"("}}})");
}

std::string SpreadOverZones(int /*index*/, int /*count*/) {
  return R"({"spec": {"topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone",
      "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": {"app": "race"}}}]}})";
}

std::string OneToAHost(int /*index*/, int /*count*/) {
  return R"({"spec": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
      {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "race"}}}]}}}})";
}

constexpr std::array kWorkloads = {
    Workload{.name = "plain",
             .pod_extras = Plain,
             .targets = {.times_faster = 3, .times_less_cpu = 12, .times_less_memory = 2}},
    Workload{.name = "spread",
             .pod_extras = SpreadOverZones,
             .targets = {.pods = 3000, .times_faster = 7, .times_less_cpu = 25}},
    Workload{.name = "anti-affinity",
             .pod_extras = OneToAHost,
             .targets = {.pods = 3000, .times_faster = 8, .times_less_cpu = 25}},
    Workload{.name = "gangs-of-8", .pod_extras = GangMember<8>, .kube_scheduler_can_run = false},
    Workload{.name = "gangs-of-1000", .pod_extras = GangMember<1000>, .kube_scheduler_can_run = false},
};

void Merge(const std::string& json, google::protobuf::Message& message) {
  const absl::Status merged = FromJson(json, message);
  Check(merged.ok(), FromAbsl(merged.message()));
}

std::string NodeName(int index) { return Cat("node-", absl::Dec(index, absl::kZeroPad5)); }
std::string PodName(int index) { return Cat("pod-", absl::Dec(index, absl::kZeroPad6)); }

}  // namespace

std::span<const Workload> Workloads() { return kWorkloads; }

const Workload* FindWorkload(std::string_view name) {
  for (const Workload& workload : kWorkloads) {
    if (workload.name == name) return &workload;
  }
  return nullptr;
}

Object MakeNode(int index) {
  auto node = std::make_shared<k8s::Node>();
  Merge(Cat(R"({"metadata": {"name": ")", NodeName(index), R"(", "labels": {"kubernetes.io/hostname": ")",
            NodeName(index), R"(", "kubernetes.io/os": "linux", "topology.kubernetes.io/zone": "zone-)",
            index % 3, R"("}}, "status": {"allocatable": {"cpu": "32", "memory": "128Gi", "pods": )",
            kPodsPerNode, "}}}"),
        *node);
  return node;
}

Object MakePod(const Workload& workload, int index, int count) {
  auto pod = std::make_shared<k8s::Pod>();
  Merge(
      Cat(R"({"metadata": {"name": ")", PodName(index),
          R"(", "labels": {"app": "race"}}, "spec": {"schedulerName": ")", kRaceSchedulerName,
          R"(", "containers": [{"name": "main", "resources": {"requests": {"cpu": "100m", "memory": "500Mi"}}}]}})"),
      *pod);
  Merge(workload.pod_extras(index, count), *pod);
  pod->mutable_spec()->mutable_containers(0)->set_image("pause");
  return pod;
}

Object MakeBinding(int index, int nodes) {
  auto binding = std::make_shared<k8s::Binding>();
  binding->mutable_metadata()->set_name(PodName(index));
  binding->mutable_target()->set_kind("Node");
  binding->mutable_target()->set_name(NodeName(index % nodes));
  return binding;
}

}  // namespace muster::race
