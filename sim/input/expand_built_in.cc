#include <algorithm>

#include "base/text.h"
#include "proto/entries.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/owner_specs.h"
#include "proto/kinds/selecting.pb.h"
#include "sim/input/expanders.h"

namespace muster::sim {
namespace {

constexpr const char* kTemplateHash = "pod-template-hash";
constexpr const char* kRevision = "controller-revision-hash";

ChildJob JobFrom(const Field& spec, const k8s::ObjectMeta& meta, PodSink& sink) {
  for (const char* count : {"parallelism", "completions"}) CountIn(spec[count]);
  ChildJob child{.model = sink.Model(spec["template"], meta.namespace_(), nullptr),
                 .pod_template = spec["template"],
                 .count_field = spec["parallelism"],
                 .indexed = spec["completionMode"].String() == "Indexed"};
  *child.job.mutable_metadata() = meta;
  Decode(spec, *child.job.mutable_spec());
  return child;
}

void CreateJobPods(ChildJob child, PodSink& sink) {
  const k8s::ObjectMeta& job = child.job.metadata();
  SetController(*child.model.mutable_metadata(), "batch/v1", "Job", job);
  for (const char* prefix : {"", "batch.kubernetes.io/"}) {
    Label(child.model, Cat(prefix, "job-name"), job.name());
    Label(child.model, Cat(prefix, "controller-uid"), job.uid());
  }
  Turn follower = child.turn;
  if (child.leader_first) {
    child.turn.sets.push_back(job.uid());
    follower.after.push_back({job.uid()});
  }
  sink.Repeat(owners::JobSize::Of(child.job.spec()).Wanted(0, 0), child.count_field, [&](int64_t index) {
    k8s::Pod pod = Numbered(child.model, job.name(), index);
    if (child.indexed) {
      Label(pod, "batch.kubernetes.io/job-completion-index", Cat(index));
      Annotate(pod, "batch.kubernetes.io/job-completion-index", Cat(index));
    }
    sink.Create(std::move(pod), child.pod_template, index == 0 ? child.turn : follower);
  });
}

// Returns how many pods of an ordered StatefulSet must run before the one after `made` is created. Its gang
// is planned anew at each step, in time proportional to its size, so a large set takes a fixed number of
// steps.
int64_t PodsBefore(int64_t made, int64_t replicas) {
  constexpr int64_t kMaxSteps = 128;
  const int64_t step = (replicas + kMaxSteps - 1) / kMaxSteps;
  return made - ((made - 1) % step);
}

void CreateReplicas(const Workload& workload, const k8s::Pod& model, PodSink& sink) {
  const Field replicas = workload.spec["replicas"];
  const int64_t alive = workload.existing != nullptr ? std::ssize(workload.existing->alive) : 0;
  sink.Repeat(std::max<int64_t>(CountIn(replicas) - alive, 0), replicas, [&](int64_t index) {
    sink.Create(Numbered(model, workload.meta.name(), alive + index), workload.spec["template"], {});
  });
}

}  // namespace

void CreateChildJob(ChildJob child, PodSink& sink) {
  k8s::JobSpec& spec = *child.job.mutable_spec();
  spec.clear_suspend();
  // The scheduler reads only the labels and annotations of a Job's template.
  spec.mutable_template_()->clear_spec();
  *spec.mutable_template_()->mutable_metadata() = child.model.metadata();
  sink.CreateObject(kJobs, child.job, child.pod_template, child.turn.after);
  CreateJobPods(std::move(child), sink);
}

void ExpandJob(const Workload& workload, PodSink& sink) {
  CreateJobPods(JobFrom(workload.spec, workload.meta, sink), sink);
}

// One run stands for all, whatever the schedule.
void ExpandCronJob(const Workload& workload, PodSink& sink) {
  const Field job = workload.spec["jobTemplate"].Required();
  k8s::ObjectMeta stated;
  Decode(job["metadata"], stated);
  k8s::ObjectMeta meta = ChildOf(workload.meta, "run");
  *meta.mutable_labels() = stated.labels();
  *meta.mutable_annotations() = stated.annotations();
  workload.Own(meta);
  CreateChildJob(JobFrom(job["spec"].Required(), meta, sink), sink);
}

void ExpandReplicaSet(const Workload& workload, PodSink& sink) {
  k8s::Pod model = sink.Model(workload.spec["template"], workload.meta.namespace_(), nullptr);
  workload.Own(*model.mutable_metadata());
  CreateReplicas(workload, model, sink);
}

void ExpandDeployment(const Workload& workload, PodSink& sink) {
  k8s::Pod model = sink.Model(workload.spec["template"], workload.meta.namespace_(), nullptr);
  if (workload.existing != nullptr) {
    const k8s::ObjectMeta& sibling = workload.existing->sample;
    *model.mutable_metadata()->mutable_owner_references() = sibling.owner_references();
    if (const std::string* hash = FindEntry(sibling.labels(), kTemplateHash))
      Label(model, kTemplateHash, *hash);
    CreateReplicas(workload, model, sink);
    return;
  }
  k8s::SelectingBySelector set;
  k8s::ObjectMeta& meta = *set.mutable_metadata() = ChildOf(workload.meta, "replicas");
  // With no hash after it, the ReplicaSet gives its gang the name that the user knows.
  meta.set_name(workload.meta.name());
  workload.Own(meta);
  Decode(workload.spec["selector"], *set.mutable_spec()->mutable_selector());
  SetEntry(*set.mutable_spec()->mutable_selector()->mutable_match_labels(), kTemplateHash, meta.uid());
  set.mutable_spec()->set_replicas(static_cast<int32_t>(CountIn(workload.spec["replicas"])));
  sink.CreateObject(kReplicaSets, set, workload.spec, {});
  Label(model, kTemplateHash, meta.uid());
  SetController(*model.mutable_metadata(), "apps/v1", "ReplicaSet", meta);
  CreateReplicas(workload, model, sink);
}

k8s::Pod StatefulPod(const k8s::Pod& model, const k8s::ObjectMeta& set, int64_t ordinal,
                     const Field& claim_templates, PodSink& sink) {
  k8s::Pod pod = Numbered(model, set.name(), ordinal);
  const std::string name = pod.metadata().name();
  SetController(*pod.mutable_metadata(), "apps/v1", "StatefulSet", set);
  if (FindEntry(pod.metadata().labels(), kRevision) == nullptr) Label(pod, kRevision, set.uid());
  Label(pod, "statefulset.kubernetes.io/pod-name", name);
  Label(pod, "apps.kubernetes.io/pod-index", Cat(ordinal));
  for (const Field& claim_template : claim_templates.Items()) {
    k8s::Volume& volume = *pod.mutable_spec()->add_volumes();
    volume.set_name(LooseString(claim_template["metadata"]["name"].Required()));
    const std::string claim = Cat(volume.name(), "-", name);
    volume.mutable_source()->mutable_persistent_volume_claim()->set_claim_name(claim);
    sink.CreateVolumeClaim(set.namespace_(), claim, claim_template["spec"]);
  }
  return pod;
}

void ExpandStatefulSet(const Workload& workload, PodSink& sink) {
  const Field& spec = workload.spec;
  const k8s::ObjectMeta& meta = workload.meta;
  k8s::Pod model = sink.Model(spec["template"], meta.namespace_(), nullptr);
  const int64_t first = CountIn(spec["ordinals"]["start"], 0);
  const int64_t replicas = CountIn(spec["replicas"]);
  if (workload.existing != nullptr) {
    if (const std::string* revision = FindEntry(workload.existing->sample.labels(), kRevision))
      Label(model, kRevision, *revision);
  } else if (workload.admitted_by_kueue) {
    Label(model, "kueue.x-k8s.io/pod-group-name", meta.name());
    Annotate(model, "kueue.x-k8s.io/pod-group-total-count", Cat(replicas));
    Annotate(model, "kueue.x-k8s.io/pod-group-serving", "true");
  }
  const bool ordered = owners::StartsInOrder(spec["podManagementPolicy"].String());
  int64_t made = 0;
  const auto create = [&](int64_t index) {
    Turn turn;
    if (ordered) turn.sets = {meta.uid()};
    if (ordered && made > 0) turn.after = {{meta.uid(), PodsBefore(made, replicas)}};
    ++made;
    sink.Create(StatefulPod(model, meta, first + index, spec["volumeClaimTemplates"], sink), spec["template"],
                turn);
  };
  const auto exists = [&](int64_t index) {
    return workload.existing != nullptr &&
           workload.existing->alive.contains(Cat(meta.name(), "-", first + index));
  };
  const int64_t alive = workload.existing != nullptr ? std::ssize(workload.existing->alive) : 0;
  int64_t next = 0;
  sink.Repeat(std::max<int64_t>(replicas - alive, 0), spec["replicas"], [&](int64_t /*count*/) {
    while (exists(next)) ++next;
    create(next++);
  });
}

}  // namespace muster::sim
