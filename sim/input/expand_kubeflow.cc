#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/spelling.h"
#include "base/text.h"
#include "proto/entries.h"
#include "proto/kinds/owner_specs.h"
#include "sim/input/expanders.h"

// The jobs of Kubeflow's training operator 1.9, and of its MPI operator.
namespace muster::sim {
namespace {

constexpr const char* kKubeflow = "training.kubeflow.org/";

struct Framework {
  std::string_view kind;
  std::string_view field;
  const char* roles;
  // The operator opens this port in the main container, unless that has one of this name.
  std::string_view port_name;
  int32_t port = 0;
};

constexpr auto kFrameworks = std::to_array<Framework>({
    {"PyTorchJob", "pytorchReplicaSpecs", "Master Worker", "pytorchjob-port", 23456},
    {"TFJob", "tfReplicaSpecs", "Chief Master PS Worker Evaluator", "tfjob-port", 2222},
    {"XGBoostJob", "xgbReplicaSpecs", "Master Worker", "xgboostjob-port", 9999},
    {"PaddleJob", "paddleReplicaSpecs", "Master Worker", "master", 36543},
    {"JAXJob", "jaxReplicaSpecs", "Worker", "jaxjob-port", 6666},
    {"MXJob", "mxReplicaSpecs", "Scheduler Server Worker TunerTracker TunerServer Tuner", "mxjob-port", 9091},
    {"MPIJob", "mpiReplicaSpecs", "Launcher Worker"},
});

struct ReplicaRole {
  std::string name;  // In lower case.
  Field spec;
  int64_t pods = 0;
  k8s::Pod model;
};

// Whether the user has declared a gang, and so does not count on the operator for one.
bool DeclaresGang(const k8s::ObjectMeta& meta) {
  const auto is_link = [](const k8s::StringEntry& entry) {
    constexpr auto kLinks = std::to_array<std::string_view>(
        {"muster.sched/gang", "muster.sched/min-count", "scheduling.x-k8s.io/pod-group",
         "scheduling.k8s.io/group-name", "pod-group-name", "kueue.x-k8s.io/pod-group-name"});
    return std::ranges::count(kLinks, entry.key()) > 0;
  };
  return std::ranges::any_of(meta.labels(), is_link) || std::ranges::any_of(meta.annotations(), is_link);
}

GroupApi KubeflowGroupApi(const Workload& workload, const std::vector<ReplicaRole>& roles, PodSink& sink) {
  if (workload.groups != GroupApi::kAuto) return workload.groups;
  const Field policy = workload.spec["runPolicy"]["schedulingPolicy"];
  bool declared = workload.admitted_by_kueue || DeclaresGang(workload.meta);
  bool volcano = policy["queue"].present() || policy["priorityClass"].present();
  for (const ReplicaRole& role : roles) {
    const k8s::PodSpec& spec = role.model.spec();
    declared = declared || DeclaresGang(role.model.metadata()) || spec.has_scheduling_group() ||
               spec.has_workload_ref();
    volcano = volcano || spec.scheduler_name() == "volcano";
  }
  if (declared && !policy.present()) return GroupApi::kNone;
  sink.NoteAssumedGroup();
  return volcano ? GroupApi::kVolcano : GroupApi::kCoscheduling;
}

OperatorGroup KubeflowGroup(const Workload& workload, const std::vector<ReplicaRole>& roles, PodSink& sink) {
  const Field policy = workload.spec["runPolicy"]["schedulingPolicy"];
  OperatorGroup group{.api = KubeflowGroupApi(workload, roles, sink), .name = workload.meta.name()};
  for (const ReplicaRole& role : roles) group.min_member += role.pods;
  group.min_member = CountIn(policy["minAvailable"], group.min_member);
  // By default minResources is the sum of the minimum's pods, which tells the scheduler nothing new.
  DecodeAmounts(policy["minResources"], *group.spec.mutable_min_resources());
  group.spec.set_queue(LooseString(policy["queue"]));
  group.spec.set_priority_class_name(LooseString(policy["priorityClass"]));
  return group;
}

// On the host's network, the operator's default port keeps the job's pods on separate nodes.
void OpenDefaultPort(const Framework& framework, const Field& pod_template, k8s::Pod& pod) {
  if (framework.port == 0 || !pod.spec().host_network() || pod.spec().containers().empty()) return;
  for (const Field& container : pod_template["spec"]["containers"].Items()) {
    for (const Field& port : container["ports"].Items()) {
      if (LooseString(port["name"]) == framework.port_name) return;
    }
  }
  pod.mutable_spec()->mutable_containers(0)->add_ports()->set_container_port(framework.port);
}

std::vector<ReplicaRole> ReplicaRolesOf(const Workload& workload, const Framework& framework, PodSink& sink) {
  const std::vector<std::string> known = absl::StrSplit(framework.roles, ' ');
  const Field specs = workload.spec[framework.field].Required();
  std::vector<ReplicaRole> roles;
  for (const auto& [key, spec] : specs.Entries()) {
    const std::string name = absl::AsciiStrToLower(key);
    if (std::ranges::count(known, name,
                           [](const std::string& each) { return absl::AsciiStrToLower(each); }) == 0) {
      const std::string hint = DidYouMean(key, {known.begin(), known.end()});
      spec.Fail(
          Cat("unknown replica type", hint.empty() ? Cat("; expected ", absl::StrJoin(known, ", ")) : hint));
      return {};
    }
    const Field pod_template = spec["template"];
    roles.push_back({name, spec, CountIn(spec["replicas"]),
                     sink.Model(pod_template, workload.meta.namespace_(),
                                [&](k8s::Pod& pod) { OpenDefaultPort(framework, pod_template, pod); })});
  }
  if (roles.empty()) specs.Fail("expected at least one replica type");
  return roles;
}

const Framework& FrameworkOf(const Workload& workload) {
  return *std::ranges::find(kFrameworks, workload.manifest.kind, &Framework::kind);
}

}  // namespace

void ExpandKubeflowJob(const Workload& workload, PodSink& sink) {
  const std::string& kind = workload.manifest.kind;
  std::vector<ReplicaRole> roles = ReplicaRolesOf(workload, FrameworkOf(workload), sink);
  const OperatorGroup group = KubeflowGroup(workload, roles, sink);
  group.Create(workload, sink);
  const auto is_master = [](const ReplicaRole& role) {
    return role.name == "master" || role.name == "chief" || role.name == "scheduler";
  };
  const bool first_worker_leads =
      (kind == "PyTorchJob" || kind == "TFJob" || kind == "JAXJob") && std::ranges::none_of(roles, is_master);
  for (ReplicaRole& role : roles) {
    workload.Own(*role.model.mutable_metadata());
    Label(role.model, Cat(kKubeflow, "operator-name"), Cat(absl::AsciiStrToLower(kind), "-controller"));
    Label(role.model, Cat(kKubeflow, "job-name"), workload.meta.name());
    Label(role.model, Cat(kKubeflow, "replica-type"), role.name);
    group.Join(role.model, role.name);
    sink.Repeat(role.pods, role.spec["replicas"], [&](int64_t index) {
      k8s::Pod pod = Numbered(role.model, Cat(workload.meta.name(), "-", role.name), index);
      if (role.name == "launcher") {
        pod.mutable_metadata()->set_name(Cat(workload.meta.name(), "-launcher"));
      } else {
        Label(pod, Cat(kKubeflow, "replica-index"), Cat(index));
      }
      if (is_master(role) || (first_worker_leads && role.name == "worker" && index == 0))
        Label(pod, Cat(kKubeflow, "job-role"), "master");
      sink.Create(std::move(pod), role.spec["template"], {.role = role.name});
    });
  }
}

void ExpandMpiJob(const Workload& workload, PodSink& sink) {
  const k8s::ObjectMeta& meta = workload.meta;
  k8s::MpiJob::Spec spec;
  Decode(workload.spec, spec);
  const auto stated = owners::MpiRoles::Of(spec);
  workload.spec["mpiReplicaSpecs"]["Launcher"].Required();
  std::vector<ReplicaRole> roles = ReplicaRolesOf(workload, FrameworkOf(workload), sink);
  // The operator makes the workers first.
  std::ranges::sort(roles, std::greater(), &ReplicaRole::name);
  for (ReplicaRole& role : roles) role.pods = role.name == "worker" ? stated.workers : 1;
  OperatorGroup group = KubeflowGroup(workload, roles, sink);
  const std::string* queue = FindEntry(meta.annotations(), "scheduling.volcano.sh/queue-name");
  if (queue != nullptr && group.spec.queue().empty()) group.spec.set_queue(*queue);
  for (const auto* role : {&spec.mpi_replica_specs().launcher(), &spec.mpi_replica_specs().worker()}) {
    if (group.spec.priority_class_name().empty())
      group.spec.set_priority_class_name(role->template_().spec().priority_class_name());
  }
  group.Create(workload, sink);

  for (ReplicaRole& role : roles) {
    Label(role.model, Cat(kKubeflow, "operator-name"), "mpi-operator");
    Label(role.model, Cat(kKubeflow, "job-name"), meta.name());
    Label(role.model, Cat(kKubeflow, "job-role"), role.name);
    group.Join(role.model, "");
    if (role.name == "worker") {
      workload.Own(*role.model.mutable_metadata());
      sink.Repeat(role.pods, role.spec["replicas"], [&](int64_t index) {
        k8s::Pod pod = Numbered(role.model, Cat(meta.name(), "-worker"), index);
        Label(pod, Cat(kKubeflow, "replica-index"), Cat(index + (stated.launcher_is_worker ? 1 : 0)));
        sink.Create(std::move(pod), role.spec["template"], {.sets = {meta.uid()}, .role = role.name});
      });
      continue;
    }
    if (stated.launcher_is_worker) Label(role.model, Cat(kKubeflow, "replica-index"), "0");
    ChildJob launcher{.model = role.model,
                      .pod_template = role.spec["template"],
                      .count_field = role.spec["replicas"],
                      .turn = {.role = role.name}};
    if (stated.launcher_last) launcher.turn.after = {{meta.uid()}};
    workload.Own(*launcher.job.mutable_metadata() = ChildOf(meta, "launcher"));
    if (const Field deadline = workload.spec["runPolicy"]["activeDeadlineSeconds"]; deadline.present())
      launcher.job.mutable_spec()->set_active_deadline_seconds(deadline.Int(0));
    CreateChildJob(std::move(launcher), sink);
  }
}

}  // namespace muster::sim
