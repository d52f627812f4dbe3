#include "bench/race/workload.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <memory>
#include <utility>

#include "base/check.h"
#include "base/text.h"
#include "proto/device_types.h"
#include "proto/json.h"
#include "proto/pod.pb.h"

namespace muster::race {
namespace {

constexpr int kPodsPerNode = 110;
constexpr int kDevicesPerNode = 8;
constexpr int kNodesPerRack = 10;
constexpr int kRacksPerBlock = 10;
constexpr std::string_view kRackLabel = "example.com/rack";
constexpr std::string_view kBlockLabel = "example.com/block";

std::string NodeName(int index) { return Cat("node-", absl::Dec(index, absl::kZeroPad5)); }
std::string PodName(int index) { return Cat("pod-", absl::Dec(index, absl::kZeroPad6)); }

std::string Plain(int /*index*/, int /*count*/) { return "{}"; }

template <int kSize, bool kInOneRack = false>
std::string GangMember(int index, int count) {
  const int gang = index / kSize;
  return Cat(R"({"metadata": {"labels": {"muster.sched/gang": "gang-)", gang,
             R"("}, "annotations": {"muster.sched/min-count": ")", std::min(kSize, count - (gang * kSize)),
             kInOneRack ? Cat(R"(", "muster.sched/required-topology": ")", kRackLabel) : "", R"("}}})");
}

std::string SpreadOverZones(int /*index*/, int /*count*/) {
  return R"({"spec": {"topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone",
      "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": {"app": "race"}}}]}})";
}

std::string OneToAHost(int /*index*/, int /*count*/) {
  return R"({"spec": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
      {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "race"}}}]}}}})";
}

std::string WithClaim(int index, int /*count*/) {
  return Cat(R"({"spec": {"resourceClaims": [{"name": "gpu", "resourceClaimName": ")", PodName(index),
             R"("}]}})");
}

constexpr Targets kNearlyAsFastAsPlain = {.pods = 3000, .share_of_plain = 0.9};

constexpr std::array kWorkloads = {
    Workload{.name = kPlainWorkload,
             .pod_extras = Plain,
             .targets = {.times_faster = 3, .times_less_cpu = 12, .times_less_memory = 2}},
    Workload{.name = "spread",
             .pod_extras = SpreadOverZones,
             .targets = {.pods = 3000, .times_faster = 7, .times_less_cpu = 25}},
    Workload{.name = "anti-affinity",
             .pod_extras = OneToAHost,
             .targets = {.pods = 3000, .times_faster = 8, .times_less_cpu = 25}},
    Workload{.name = "devices",
             .pod_extras = WithClaim,
             .devices = true,
             .targets = {.nodes = 500, .pods = 2000, .times_faster = 3, .times_less_cpu = 25}},
    Workload{.name = "gangs-of-3",
             .pod_extras = GangMember<3>,
             .kube_scheduler_can_run = false,
             .targets = kNearlyAsFastAsPlain},
    Workload{.name = "gangs-of-1000",
             .pod_extras = GangMember<1000>,
             .kube_scheduler_can_run = false,
             .targets = kNearlyAsFastAsPlain},
    Workload{.name = "rack-gangs",
             .pod_extras = GangMember<4, true>,
             .kube_scheduler_can_run = false,
             .racks = true,
             .targets = kNearlyAsFastAsPlain},
};

std::string NodeJson(int index) {
  return Cat(R"({"metadata": {"name": ")", NodeName(index), R"(", "labels": {"kubernetes.io/hostname": ")",
             NodeName(index), R"(", "kubernetes.io/os": "linux", "topology.kubernetes.io/zone": "zone-)",
             index % 3, R"("}}, "status": {"allocatable": {"cpu": "32", "memory": "128Gi", "pods": )",
             kPodsPerNode, "}}}");
}

std::string RackOfNode(int index) {
  const int rack = index / kNodesPerRack;
  return Cat(R"({"metadata": {"labels": {")", kBlockLabel, R"(": "block-)", rack / kRacksPerBlock, R"(", ")",
             kRackLabel, R"(": "rack-)", rack, R"("}}})");
}

std::string PodJson(int index) {
  return Cat(R"({"metadata": {"name": ")", PodName(index),
             R"(", "labels": {"app": "race"}}, "spec": {"schedulerName": ")", kRaceSchedulerName,
             R"(", "containers": [{"name": "main", "image": "pause",
                 "resources": {"requests": {"cpu": "100m", "memory": "500Mi"}}}]}})");
}

std::string DeviceClassJson() {
  return R"({"metadata": {"name": "gpu"},
      "spec": {"selectors": [{"cel": {"expression": "device.driver == 'gpu.example.com'"}}]}})";
}

// As with a real driver, no two devices are the same: each has its UUID.
std::string SliceJson(int node) {
  std::string devices;
  for (int i = 0; i < kDevicesPerNode; ++i) {
    devices += Cat(i == 0 ? "" : ", ", R"({"name": "gpu-)", i, R"(", "attributes": {"index": {"int": )", i,
                   R"(}, "uuid": {"string": "GPU-)", node, "-", i, R"("}, "model": {"string": "h100"},
                   "driverVersion": {"version": "570.86.15"}}, "capacity": {"memory": {"value": "80Gi"}}})");
  }
  return Cat(R"({"metadata": {"name": ")", NodeName(node), R"("}, "spec": {"driver": "gpu.example.com",
      "nodeName": ")",
             NodeName(node), R"(", "pool": {"name": ")", NodeName(node),
             R"(", "generation": 1, "resourceSliceCount": 1}, "devices": [)", devices, "]}}");
}

std::string ClaimJson(int pod) {
  constexpr std::string_view kSelector =
      "device.attributes['gpu.example.com'].model == 'h100' && "
      "device.capacity['gpu.example.com'].memory.compareTo(quantity('40Gi')) >= 0";
  return Cat(R"({"metadata": {"name": ")", PodName(pod),
             R"("}, "spec": {"devices": {"requests": [{"name": "gpu",
      "exactly": {"deviceClassName": "gpu", "selectors": [{"cel": {"expression": ")",
             kSelector, R"("}}]}}]}}})");
}

// Of the object that merging the `parts` makes. The bind lane is the widest.
ApiRequest Creation(const ResourceType& type, std::string_view ns, std::initializer_list<std::string> parts) {
  std::shared_ptr<google::protobuf::Message> object(type.prototype().New());
  for (const std::string& json : parts) {
    const absl::Status merged = FromJson(json, *object);
    Check(merged.ok(), FromAbsl(merged.message()));
  }
  return {.verb = Verb::kCreate,
          .lane = Lane::kBind,
          .type = &type,
          .ns = std::string(ns),
          .body = std::move(object)};
}

}  // namespace

std::span<const Workload> Workloads() { return kWorkloads; }

const Workload* FindWorkload(std::string_view name) {
  for (const Workload& workload : kWorkloads) {
    if (workload.name == name) return &workload;
  }
  return nullptr;
}

int PodsPerNode(const Workload& workload) { return workload.devices ? kDevicesPerNode : kPodsPerNode; }

std::vector<std::vector<ApiRequest>> FillingRequests(const Workload& workload, int nodes, int pods) {
  std::vector<ApiRequest> first;
  std::vector<ApiRequest> then;
  if (workload.devices) first.push_back(Creation(kDeviceClasses, "", {DeviceClassJson()}));
  for (int i = 0; i < nodes; ++i) {
    first.push_back(Creation(kNodes, "", {NodeJson(i), workload.racks ? RackOfNode(i) : "{}"}));
    if (workload.devices) first.push_back(Creation(kResourceSlices, "", {SliceJson(i)}));
  }
  for (int i = 0; i < pods; ++i) {
    if (workload.devices) first.push_back(Creation(kResourceClaims, kRaceNamespace, {ClaimJson(i)}));
    then.push_back(Creation(kPods, kRaceNamespace, {PodJson(i), workload.pod_extras(i, pods)}));
  }
  return {std::move(first), std::move(then)};
}

std::string ProfileOf(const Workload& workload) {
  const std::string levels = Cat(", pluginConfig: [{name: TopologyPlacement, args: {levels: [", kBlockLabel,
                                 ", ", kRackLabel, "]}}]");
  return Cat("{schedulerName: ", kRaceSchedulerName, workload.racks ? levels : "", "}");
}

ApiRequest BindingRequest(int index, int nodes) {
  auto binding = std::make_shared<k8s::Binding>();
  binding->mutable_metadata()->set_name(PodName(index));
  binding->mutable_target()->set_kind("Node");
  binding->mutable_target()->set_name(NodeName(index % nodes));
  return {.verb = Verb::kCreate,
          .lane = Lane::kBind,
          .type = &kPods,
          .ns = std::string(kRaceNamespace),
          .name = PodName(index),
          .subresource = "binding",
          .body = std::move(binding),
          .body_type = &kBindings};
}

}  // namespace muster::race
