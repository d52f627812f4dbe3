#include <map>

#include "base/spelling.h"
#include "base/text.h"
#include "proto/entries.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/owner_specs.h"
#include "sim/input/expanders.h"

namespace muster::sim {
namespace {

using VolcanoTask = k8s::VolcanoJob::Task;

// Returns the Job as Volcano's webhook leaves it.
k8s::VolcanoJob AdmittedVolcanoJob(const Workload& workload) {
  k8s::VolcanoJob job;
  *job.mutable_metadata() = workload.meta;
  Decode(workload.spec, *job.mutable_spec());
  k8s::VolcanoJob::Spec& spec = *job.mutable_spec() = owners::WithTaskDefaults(job.spec());
  int64_t of_tasks = 0;
  int64_t replicas = 0;
  for (int i = 0; i < spec.tasks_size(); ++i) {
    if (spec.tasks(i).name().empty()) spec.mutable_tasks(i)->set_name(Cat("default", i));
    of_tasks += spec.tasks(i).min_available();
    replicas += spec.tasks(i).replicas();
  }
  if (CountIn(workload.spec["minAvailable"], 0) == 0) spec.set_min_available(of_tasks);
  // Volcano's webhook refuses this too.
  if (CountIn(workload.spec["minAvailable"], 0) > replicas)
    workload.spec["minAvailable"].Fail(Cat("expected at most the tasks' replicas, which are ", replicas));
  return job;
}

OperatorGroup VolcanoJobGroup(const Workload& workload, const k8s::VolcanoJob::Spec& spec) {
  // Volcano ends the name in the Job's UID, which would only clutter the output.
  OperatorGroup group{
      .api = GroupApi::kVolcano, .name = workload.meta.name(), .min_member = spec.min_available()};
  group.spec.set_queue(LooseString(workload.spec["queue"]));
  group.spec.set_priority_class_name(spec.priority_class_name());
  if (const Field topology = workload.spec["networkTopology"]; topology.present())
    Decode(topology, *group.spec.mutable_network_topology());
  for (const VolcanoTask& task : spec.tasks()) {
    k8s::VolcanoPodGroup::TaskEntry& least = *group.spec.add_min_task_member();
    least.set_key(task.name());
    least.set_value(task.min_available());
    if (!task.has_partition_policy()) continue;
    const k8s::VolcanoJob::PartitionPolicy& partitions = task.partition_policy();
    k8s::VolcanoPodGroup::SubGroupPolicy& policy = *group.spec.add_sub_group_policy();
    policy.set_name(task.name());
    policy.set_sub_group_size(partitions.partition_size());
    policy.set_min_sub_groups(partitions.min_partitions());
    SetEntry(*policy.mutable_label_selector()->mutable_match_labels(), "volcano.sh/task-spec", task.name());
    policy.add_match_label_keys("volcano.sh/partition-id");
    if (partitions.has_network_topology()) *policy.mutable_network_topology() = partitions.network_topology();
  }
  return group;
}

// A task starts once the minimum of the tasks that it depends on is ready.
Turn TurnOfTask(const Workload& workload, const Field& source, const VolcanoTask& task,
                const std::map<std::string_view, int64_t>& minimums) {
  const Field depends_on = source["dependsOn"];
  Turn turn{.sets = {Cat(workload.meta.uid(), "/", task.name())},
            .after_any = depends_on["iteration"].String() == "any",
            .role = task.name()};
  for (const std::string& name : task.depends_on().name()) {
    if (const auto found = minimums.find(name); found != minimums.end()) {
      turn.after.push_back({Cat(workload.meta.uid(), "/", name), found->second});
      continue;
    }
    std::vector<std::string_view> names;
    names.reserve(minimums.size());
    for (const auto& [known, pods] : minimums) names.push_back(known);
    depends_on["name"].Fail(Cat("no task is named ", Quoted(name), DidYouMean(name, names)));
    break;
  }
  return turn;
}

void MarkVolcanoPod(const Workload& workload, const VolcanoTask& task, k8s::Pod& pod) {
  const k8s::ObjectMeta& job = workload.meta;
  k8s::PodSpec& spec = *pod.mutable_spec();
  if (spec.priority_class_name().empty())
    spec.set_priority_class_name(task.template_().spec().priority_class_name());
  if (spec.scheduler_name().empty()) spec.set_scheduler_name(LooseString(workload.spec["schedulerName"]));
  for (const Field& volume : workload.spec["volumes"].Items()) {
    if (!volume["volumeClaimName"].present()) continue;
    k8s::Volume& added = *spec.add_volumes();
    added.set_name(LooseString(volume["volumeClaimName"]));
    added.mutable_source()->mutable_persistent_volume_claim()->set_claim_name(added.name());
  }
  Label(pod, "volcano.sh/job-name", job.name());
  Label(pod, "volcano.sh/job-namespace", job.namespace_());
  Label(pod, "volcano.sh/task-spec", task.name());
  constexpr const char* kPreemptable = "volcano.sh/preemptable";
  if (const std::string* value = FindEntry(job.labels(), kPreemptable)) Label(pod, kPreemptable, *value);
  if (const std::string* value = FindEntry(job.annotations(), kPreemptable))
    Annotate(pod, kPreemptable, *value);
}

}  // namespace

void ExpandVolcanoJob(const Workload& workload, PodSink& sink) {
  const k8s::VolcanoJob job = AdmittedVolcanoJob(workload);
  const std::vector<Field> sources = workload.spec["tasks"].Required().Items();
  if (!workload.spec.status().ok()) return;
  sink.CreateObject(kVolcanoJobs, job, workload.spec, {});
  const OperatorGroup group = VolcanoJobGroup(workload, job.spec());
  group.Create(workload, sink);
  std::map<std::string_view, int64_t> minimums;
  for (const VolcanoTask& task : job.spec().tasks()) {
    if (!minimums.emplace(task.name(), task.min_available()).second)
      workload.spec["tasks"].Fail(Cat("two tasks are named ", Quoted(task.name())));
  }

  for (size_t i = 0; i < sources.size(); ++i) {
    const VolcanoTask& task = job.spec().tasks(static_cast<int>(i));
    const Field& source = sources[i];
    k8s::Pod model = sink.Model(source["template"], workload.meta.namespace_(),
                                [&](k8s::Pod& pod) { MarkVolcanoPod(workload, task, pod); });
    workload.Own(*model.mutable_metadata());
    group.Join(model, task.name());
    const Turn turn = TurnOfTask(workload, source, task, minimums);
    const int64_t partition = task.partition_policy().partition_size();
    sink.Repeat(CountIn(source["replicas"], 0), source["replicas"], [&](int64_t index) {
      k8s::Pod pod = Numbered(model, Cat(workload.meta.name(), "-", task.name()), index);
      Label(pod, "volcano.sh/task-index", Cat(index));
      Annotate(pod, "volcano.sh/task-index", Cat(index));
      if (partition > 0) Label(pod, "volcano.sh/partition-id", Cat(index / partition));
      sink.Create(std::move(pod), source["template"], turn);
    });
  }
}

}  // namespace muster::sim
