#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"
#include "proto/entries.h"
#include "proto/kinds/kinds.h"
#include "sim/input/expanders.h"

// Kubeflow Trainer 2 makes a JobSet from a runtime's template, with what the TrainJob overrides.
namespace muster::sim {
namespace {

using ReplicatedJobWire = k8s::JobSet::ReplicatedJob;

void OverrideMarks(const Field& source, k8s::ObjectMeta& meta) {
  k8s::ObjectMeta stated;
  for (const auto& [key, entries] : {std::pair("labels", stated.mutable_labels()),
                                     std::pair("annotations", stated.mutable_annotations())}) {
    for (const auto& [name, value] : source[key].Entries()) SetEntry(*entries, name, LooseString(value));
  }
  AddMissingEntries(meta.labels(), *stated.mutable_labels());
  AddMissingEntries(meta.annotations(), *stated.mutable_annotations());
  *meta.mutable_labels() = stated.labels();
  *meta.mutable_annotations() = stated.annotations();
}

// As a strategic merge does it, for the fields that scheduling reads.
void OverridePod(const Field& metadata, const Field& spec_field, k8s::PodTemplate& pod) {
  OverrideMarks(metadata, *pod.mutable_metadata());
  k8s::PodSpec patch;
  Decode(spec_field, patch);
  k8s::PodSpec& spec = *pod.mutable_spec();
  AddMissingEntries(spec.node_selector(), *patch.mutable_node_selector());
  *spec.mutable_node_selector() = patch.node_selector();
  if (!patch.tolerations().empty()) *spec.mutable_tolerations() = patch.tolerations();
  const k8s::Affinity& affinity = patch.affinity();
  if (affinity.has_node_affinity())
    *spec.mutable_affinity()->mutable_node_affinity() = affinity.node_affinity();
  if (affinity.has_pod_affinity()) *spec.mutable_affinity()->mutable_pod_affinity() = affinity.pod_affinity();
  if (affinity.has_pod_anti_affinity())
    *spec.mutable_affinity()->mutable_pod_anti_affinity() = affinity.pod_anti_affinity();
  spec.mutable_scheduling_gates()->MergeFrom(patch.scheduling_gates());
  for (const k8s::Volume& volume : patch.volumes()) {
    const auto same = std::ranges::find(*spec.mutable_volumes(), volume.name(), &k8s::Volume::name);
    (same == spec.mutable_volumes()->end() ? *spec.add_volumes() : *same) = volume;
  }
}

// Returns null, and records an error, if the runtime has no replicated Job of this name.
ReplicatedJobWire* TargetOf(const Field& name_field, k8s::JobSet& set) {
  const std::string name = LooseString(name_field.Required());
  std::vector<std::string_view> names;
  for (ReplicatedJobWire& role : *set.mutable_spec()->mutable_replicated_jobs()) {
    if (role.name() == name) return &role;
    names.push_back(role.name());
  }
  name_field.Fail(Cat("the runtime has no replicated Job ", Quoted(name), DidYouMean(name, names)));
  return nullptr;
}

k8s::PodTemplate& PodOf(ReplicatedJobWire& role) {
  return *role.mutable_template_()->mutable_spec()->mutable_template_();
}

// Trainer 2.0, 2.1 and 2.2 each have a field of their own for this.
void ApplyOverrides(const Field& spec, k8s::JobSet& set) {
  OverrideMarks(spec, *set.mutable_metadata());
  for (const bool is_template : {false, true}) {
    for (const Field& patch : spec[is_template ? "podTemplateOverrides" : "podSpecOverrides"].Items()) {
      for (const Field& target : patch["targetJobs"].Items()) {
        if (ReplicatedJobWire* role = TargetOf(target["name"], set))
          OverridePod(patch["metadata"], is_template ? patch["spec"] : patch, PodOf(*role));
      }
    }
  }
  for (const Field& patch : spec["runtimePatches"].Items()) {
    const Field of_set = patch["trainingRuntimeSpec"]["template"];
    OverrideMarks(of_set["metadata"], *set.mutable_metadata());
    for (const Field& job : of_set["spec"]["replicatedJobs"].Items()) {
      ReplicatedJobWire* role = TargetOf(job["name"], set);
      if (role == nullptr) return;
      OverrideMarks(job["template"]["metadata"], *role->mutable_template_()->mutable_metadata());
      const Field pod = job["template"]["spec"]["template"];
      OverridePod(pod["metadata"], pod["spec"], PodOf(*role));
    }
  }
}

// Which of a TrainJob's fields have found their place in the runtime.
struct AppliedFields {
  bool nodes = false;
  bool resources = false;
};

// Gives a replicated Job the TrainJob's numNodes and resourcesPerNode, if it is one that they are for.
void ApplyTrainer(const Field& trainer, const Field& policy, ReplicatedJobWire& role,
                  AppliedFields& applied) {
  const std::string* step =
      FindEntry(role.template_().metadata().labels(), "trainer.kubeflow.org/trainjob-ancestor-step");
  const bool is_trainer = step != nullptr && *step == "trainer";
  const bool is_mpi = policy["mpi"].present();
  const bool is_mpi_node = is_mpi && role.name() == "node";
  const bool launcher_is_node = policy["mpi"]["runLauncherAsNode"].Bool(false);
  k8s::JobSpec& job = *role.mutable_template_()->mutable_spec();
  int64_t pods = is_trainer && policy.present() ? CountIn(policy["numNodes"]) : job.parallelism();
  if (trainer["numNodes"].present() && (is_mpi ? is_mpi_node : is_trainer)) {
    pods = CountIn(trainer["numNodes"]);
    applied.nodes = true;
    if (launcher_is_node) pods = std::max<int64_t>(pods - 1, 1);
  }
  job.set_parallelism(static_cast<int32_t>(pods));
  job.set_completions(static_cast<int32_t>(pods));
  if (is_trainer) role.set_replicas(1);
  if (!is_trainer && !(is_mpi_node && launcher_is_node)) return;
  for (k8s::Container& container : *PodOf(role).mutable_spec()->mutable_containers()) {
    if (container.name() != "node") continue;
    Decode(trainer["resourcesPerNode"], *container.mutable_resources());
    applied.resources = true;
  }
}

OperatorGroup TrainerGroup(const Field& policy, const k8s::JobSet& set) {
  OperatorGroup group{.name = set.metadata().name()};
  if (policy["coscheduling"].present()) group.api = GroupApi::kCoscheduling;
  if (policy["volcano"].present()) group.api = GroupApi::kVolcano;
  if (const Field topology = policy["volcano"]["networkTopology"]; topology.present())
    Decode(topology, *group.spec.mutable_network_topology());
  if (const std::string* queue = FindEntry(set.metadata().annotations(), "scheduling.volcano.sh/queue-name"))
    group.spec.set_queue(*queue);
  for (const ReplicatedJobWire& role : set.spec().replicated_jobs()) {
    group.min_member += role.template_().spec().parallelism();
    const k8s::PodSpec& pod = role.template_().spec().template_().spec();
    if (pod.has_priority_class_name()) group.spec.set_priority_class_name(pod.priority_class_name());
  }
  return group;
}

void CreateTrainerJobSet(const Workload& workload, const Field& runtime, PodSink& sink) {
  k8s::JobSet set;
  k8s::ObjectMeta& meta = *set.mutable_metadata() = ChildOf(workload.meta, "jobs");
  meta.set_name(workload.meta.name());
  workload.Own(meta);
  OverrideMarks(runtime["template"]["metadata"], meta);
  Decode(runtime["template"]["spec"], *set.mutable_spec());
  set.mutable_spec()->clear_suspend();
  const std::vector<Field> roles = runtime["template"]["spec"]["replicatedJobs"].Required().Items();
  if (!runtime.status().ok()) return;
  ApplyOverrides(workload.spec, set);
  auto& jobs = *set.mutable_spec()->mutable_replicated_jobs();
  const Field trainer = workload.spec["trainer"];
  AppliedFields applied;
  for (ReplicatedJobWire& role : jobs) ApplyTrainer(trainer, runtime["mlPolicy"], role, applied);
  for (const auto& [field, is_applied] :
       {std::pair("numNodes", applied.nodes), std::pair("resourcesPerNode", applied.resources)}) {
    if (trainer[field].present() && !is_applied)
      trainer[field].Fail(
          "it would have no effect: the runtime needs a replicated Job labelled "
          "trainer.kubeflow.org/trainjob-ancestor-step: trainer, with a container named node");
  }

  const OperatorGroup group = TrainerGroup(runtime["podGroupPolicy"], set);
  group.Create(workload, sink);
  std::vector<k8s::Pod> models;
  for (int i = 0; i < jobs.size(); ++i) {
    k8s::PodTemplate& stated = PodOf(jobs[i]);
    models.push_back(
        sink.Model(roles[i]["template"]["spec"]["template"], meta.namespace_(), [&](k8s::Pod& pod) {
          *pod.mutable_metadata() = stated.metadata();
          *pod.mutable_spec() = stated.spec();
          group.Join(pod, "");
          *stated.mutable_metadata() = pod.metadata();
        }));
  }
  sink.CreateObject(kJobSets, set, runtime, {});
  CreateJobSetJobs(set, roles, models, sink);
}

}  // namespace

void ExpandTrainJob(const Workload& workload, PodSink& sink) {
  const Field reference = workload.spec["runtimeRef"].Required();
  const std::string name = LooseString(reference["name"].Required());
  const std::string kind =
      reference["kind"].OneOf({"ClusterTrainingRuntime", "TrainingRuntime"}, "ClusterTrainingRuntime");
  const ResourceType& type = kind == "TrainingRuntime" ? kTrainingRuntimes : kClusterTrainingRuntimes;
  const Field runtime = workload.runtime_spec(type, name);
  if (!runtime.present()) {
    reference.Fail(Cat("no ", kind, " ", Quoted(name), " is known; give it too, as `kubectl get ",
                       type.plural, " -o yaml` prints it, or pass --from-cluster"));
    return;
  }
  CreateTrainerJobSet(workload, runtime, sink);
  if (!runtime.status().ok()) reference.Fail(Cat("with its runtime: ", runtime.status().message()));
}

}  // namespace muster::sim
