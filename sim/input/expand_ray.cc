#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "base/text.h"
#include "proto/entries.h"
#include "proto/kinds/metadata.pb.h"
#include "proto/kinds/operator_kinds.h"
#include "sim/input/expanders.h"

// KubeRay's RayCluster, and the two kinds that make one.
namespace muster::sim {
namespace {

k8s::Container& AddRayContainer(k8s::Pod& pod, const std::string& name, const char* cpu, const char* memory) {
  k8s::Container& container = *pod.mutable_spec()->add_containers();
  container.set_name(name);
  for (const auto& [key, amount] : {std::pair("cpu", cpu), std::pair("memory", memory)}) {
    k8s::QuantityEntry& request = *container.mutable_resources()->add_requests();
    request.set_key(key);
    request.mutable_value()->set_text(amount);
  }
  return container;
}

void AddSubmitter(k8s::Pod& pod) { AddRayContainer(pod, "ray-job-submitter", "500m", "200Mi"); }

// The scheduler reads these kinds at v1, whichever version the manifest has.
void StoreRayObject(const ResourceType& type, const k8s::ObjectMeta& meta, const Field& source,
                    PodSink& sink) {
  k8s::PartialObjectMetadata object;
  *object.mutable_metadata() = meta;
  sink.CreateObject(type, object, source, {});
}

// KubeRay gives the cluster of a RayJob or a RayService the labels and annotations of that object.
k8s::ObjectMeta RayClusterMetaOf(const Workload& workload) {
  const std::string& kind = workload.manifest.kind;
  k8s::ObjectMeta meta = workload.meta;
  if (kind == "RayCluster") return meta;
  meta.set_uid(Cat(meta.uid(), "-cluster"));
  // The real name has a random suffix.
  if (workload.has_namesake("RayCluster") || workload.has_namesake("RayJob"))
    meta.set_name(Cat(meta.name(), "-", absl::AsciiStrToLower(kind)));
  meta.clear_owner_references();
  SetController(meta, "ray.io/v1", kind, workload.meta);
  return meta;
}

// Makes one cluster, for a RayCluster, a RayJob or a RayService.
class RayCluster {
 public:
  RayCluster(const Workload& workload, const Field& spec, PodSink& sink)
      : workload_(workload),
        spec_(spec),
        sink_(sink),
        meta_(RayClusterMetaOf(workload)),
        autoscales_(spec["enableInTreeAutoscaling"].Bool(false)) {
    head_ = sink.Model(spec["headGroupSpec"]["template"], meta_.namespace_(),
                       [this](k8s::Pod& pod) { AddSidecars(pod); });
    group_.api = ChooseGroupApi();
    group_.name = group_.api == GroupApi::kVolcano ? Cat("ray-", meta_.name(), "-pg") : meta_.name();
  }

  void CreatePods() {
    StoreRayObject(kRayClusters, meta_, spec_, sink_);
    Count(head_, 1);
    Mark(head_, "head", "headgroup");
    head_.mutable_metadata()->set_name(Cat(meta_.name(), "-head"));
    sink_.Repeat(1, spec_, [&](int64_t /*index*/) {
      sink_.Create(head_, spec_["headGroupSpec"]["template"], {.sets = {meta_.uid()}, .role = "head"});
    });
    for (const Field& workers : spec_["workerGroupSpecs"].Items()) {
      if (!workers["suspend"].Bool(false)) CreateWorkers(workers);
    }
  }

  // A RayJob's submitter counts in minResources, but not in minMember.
  void AwaitWith(ChildJob& submitter) {
    submitter.turn.after = {{meta_.uid()}};
    if (group_.api != GroupApi::kVolcano) return;
    group_.AddRequests(submitter.model, 1);
    group_.Join(submitter.model, "submittergroup");
  }

  void CreateGroup() {
    if (const std::string* queue = LabelValue("volcano.sh/queue-name")) group_.spec.set_queue(*queue);
    if (const std::string* name = LabelValue("ray.io/priority-class-name"))
      group_.spec.set_priority_class_name(*name);
    if (const std::string* mode = LabelValue("volcano.sh/network-topology-mode")) {
      k8s::VolcanoPodGroup::NetworkTopology& topology = *group_.spec.mutable_network_topology();
      topology.set_mode(*mode);
      const std::string* text = LabelValue("volcano.sh/network-topology-highest-tier-allowed");
      if (int64_t tier = 0; text != nullptr && absl::SimpleAtoi(*text, &tier))
        topology.set_highest_tier_allowed(tier);
    }
    group_.Create(workload_, sink_);
  }

 private:
  const std::string* LabelValue(std::string_view key) const { return FindEntry(meta_.labels(), key); }

  GroupApi ChooseGroupApi() const {
    const bool asks_for_gang = LabelValue("ray.io/gang-scheduling-enabled") != nullptr;
    if (workload_.groups == GroupApi::kCoscheduling && !asks_for_gang) return GroupApi::kNone;
    if (workload_.groups != GroupApi::kAuto) return workload_.groups;
    const std::string* scheduler = LabelValue("ray.io/scheduler-name");
    const bool volcano = (scheduler != nullptr && *scheduler == "volcano") ||
                         head_.spec().scheduler_name() == "volcano" ||
                         LabelValue("volcano.sh/queue-name") != nullptr;
    if (!volcano && !asks_for_gang) return GroupApi::kNone;
    sink_.NoteAssumedGroup();
    return volcano ? GroupApi::kVolcano : GroupApi::kCoscheduling;
  }

  void AddSidecars(k8s::Pod& head) const {
    if (head.spec().containers().empty()) return;
    if (workload_.spec["submissionMode"].String() == "SidecarMode") AddSubmitter(head);
    if (!autoscales_) return;
    k8s::Container& autoscaler = AddRayContainer(head, "autoscaler", "500m", "512Mi");
    if (const Field resources = spec_["autoscalerOptions"]["resources"]; resources.present()) {
      autoscaler.clear_resources();
      Decode(resources, *autoscaler.mutable_resources());
    }
  }

  void Count(const k8s::Pod& model, int64_t pods) {
    // More pods than this are refused anyway.
    pods = std::min<int64_t>(pods, INT32_MAX);
    group_.min_member += pods;
    group_.AddRequests(model, pods);
  }

  void Mark(k8s::Pod& pod, const std::string& type, const std::string& group) const {
    SetController(*pod.mutable_metadata(), "ray.io/v1", "RayCluster", meta_);
    Label(pod, "ray.io/is-ray-node", "yes");
    Label(pod, "ray.io/cluster", meta_.name());
    Label(pod, "ray.io/node-type", type);
    Label(pod, "ray.io/group", group);
    Label(pod, "ray.io/identifier", Cat(meta_.name(), "-", type));
    group_.Join(pod, group);
  }

  void CreateWorkers(const Field& workers) {
    const std::string name = LooseString(workers["groupName"].Required());
    const int64_t least = CountIn(workers["minReplicas"], 0);
    const int64_t replicas = std::max(
        least, std::min(CountIn(workers["replicas"], 0), CountIn(workers["maxReplicas"], INT32_MAX)));
    const int64_t hosts = CountIn(workers["numOfHosts"]);
    k8s::Pod model = sink_.Model(workers["template"], meta_.namespace_(), nullptr);
    Count(model, hosts * (autoscales_ && group_.api == GroupApi::kVolcano ? least : replicas));
    Mark(model, "worker", name);
    sink_.Repeat(replicas * hosts, workers["replicas"], [&](int64_t index) {
      k8s::Pod pod = Numbered(model, Cat(meta_.name(), "-", name, "-worker"), index);
      Label(pod, "ray.io/worker-group-replica-index", Cat(index / hosts));
      if (hosts > 1) {
        Label(pod, "ray.io/worker-group-replica-name", Cat(name, "-", index / hosts));
        Label(pod, "ray.io/replica-host-index", Cat(index % hosts));
      }
      sink_.Create(std::move(pod), workers["template"], {.sets = {meta_.uid()}, .role = name});
    });
  }

  const Workload& workload_;
  Field spec_;
  PodSink& sink_;
  k8s::ObjectMeta meta_;
  bool autoscales_;
  k8s::Pod head_;
  OperatorGroup group_;
};

void CreateRayCluster(const Workload& workload, const Field& spec, ChildJob* submitter, PodSink& sink) {
  RayCluster cluster(workload, spec.Required(), sink);
  cluster.CreatePods();
  if (submitter != nullptr) cluster.AwaitWith(*submitter);
  cluster.CreateGroup();
}

}  // namespace

void ExpandRayCluster(const Workload& workload, PodSink& sink) {
  CreateRayCluster(workload, workload.spec, nullptr, sink);
}

void ExpandRayService(const Workload& workload, PodSink& sink) {
  CreateRayCluster(workload, workload.spec["rayClusterConfig"], nullptr, sink);
}

void ExpandRayJob(const Workload& workload, PodSink& sink) {
  const Field& spec = workload.spec;
  StoreRayObject(kRayJobs, workload.meta, spec, sink);
  std::optional<ChildJob> submitter;
  if (spec["submissionMode"].String("K8sJobMode") == "K8sJobMode") {
    const Field pod_template = spec["submitterPodTemplate"];
    submitter = {.model = sink.Model(pod_template, workload.meta.namespace_(),
                                     pod_template.present() ? Admission::Edit() : AddSubmitter),
                 .pod_template = pod_template,
                 .count_field = spec,
                 .turn = {.role = "submitter"}};
    SetController(*submitter->job.mutable_metadata() = ChildOf(workload.meta, "submitter"), "ray.io/v1",
                  "RayJob", workload.meta);
  }
  // With a selector, the job runs on a cluster that exists.
  if (spec["clusterSelector"].Entries().empty())
    CreateRayCluster(workload, spec["rayClusterSpec"], submitter ? &*submitter : nullptr, sink);
  if (submitter) CreateChildJob(*std::move(submitter), sink);
}

}  // namespace muster::sim
