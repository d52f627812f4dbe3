#include "sim/input/workloads.h"

#include <array>
#include <set>

#include "base/text.h"
#include "proto/entries.h"

namespace muster::sim {
namespace {

constexpr const char* kTemplateHash = "pod-template-hash";
constexpr const char* kLws = "leaderworkerset.sigs.k8s.io/";
constexpr const char* kJobSet = "jobset.sigs.k8s.io/";

int64_t CountIn(const Field& field, int64_t fallback = 1) { return field.Int(fallback, 0, INT32_MAX); }

void Label(k8s::Pod& pod, const std::string& key, const std::string& value) {
  SetEntry(*pod.mutable_metadata()->mutable_labels(), key, value);
}

void Annotate(k8s::Pod& pod, const std::string& key, const std::string& value) {
  SetEntry(*pod.mutable_metadata()->mutable_annotations(), key, value);
}

// An object that the workload's controller would make on the way to the pods.
k8s::ObjectMeta ChildOf(const k8s::ObjectMeta& parent, const std::string& suffix) {
  k8s::ObjectMeta child;
  child.set_namespace_(parent.namespace_());
  child.set_name(Cat(parent.name(), "-", suffix));
  child.set_uid(Cat(parent.uid(), "-", suffix));
  return child;
}

k8s::Pod Numbered(k8s::Pod pod, const std::string& prefix, int64_t index) {
  pod.mutable_metadata()->set_name(Cat(prefix, "-", index));
  return pod;
}

void Require(k8s::PodAffinityTerm& term, const std::string& key, const std::string& op,
             const std::string* value) {
  k8s::SelectorRequirement& requirement = *term.mutable_label_selector()->add_match_expressions();
  requirement.set_key(key);
  requirement.set_operator_(op);
  if (value != nullptr) requirement.add_values(*value);
}

// Adds rules that give the pods with this pod's value of `label` a domain of `level` to themselves.
void TakeWholeDomain(k8s::Pod& pod, const std::string& label, const std::string* level) {
  if (level == nullptr) return;
  const std::string value = *FindEntry(pod.metadata().labels(), label);
  k8s::Affinity& affinity = *pod.mutable_spec()->mutable_affinity();
  k8s::PodAffinityTerm& together = *affinity.mutable_pod_affinity()->add_required();
  together.set_topology_key(*level);
  Require(together, label, "In", &value);
  k8s::PodAffinityTerm& apart = *affinity.mutable_pod_anti_affinity()->add_required();
  apart.set_topology_key(*level);
  Require(apart, label, "Exists", nullptr);
  Require(apart, label, "NotIn", &value);
}

void CreateJobPods(const Field& spec, k8s::Pod model, const k8s::ObjectMeta& job, bool indexed,
                   PodSink& sink) {
  const int64_t count = std::min(CountIn(spec["parallelism"]), CountIn(spec["completions"], INT32_MAX));
  SetController(*model.mutable_metadata(), "batch/v1", "Job", job);
  for (const char* prefix : {"", "batch.kubernetes.io/"}) {
    Label(model, Cat(prefix, "job-name"), job.name());
    Label(model, Cat(prefix, "controller-uid"), job.uid());
  }
  sink.Repeat(count, spec["parallelism"], [&](int64_t index) {
    k8s::Pod pod = Numbered(model, job.name(), index);
    if (indexed) {
      Label(pod, "batch.kubernetes.io/job-completion-index", Cat(index));
      Annotate(pod, "batch.kubernetes.io/job-completion-index", Cat(index));
    }
    sink.Create(std::move(pod), spec["template"]);
  });
}

void ExpandJob(const Field& spec, const k8s::ObjectMeta& meta, PodSink& sink) {
  CreateJobPods(spec, sink.Model(spec["template"], meta.namespace_()), meta,
                spec["completionMode"].String() == "Indexed", sink);
}

void CreateReplicas(const Field& spec, k8s::Pod model, const std::string& prefix, const k8s::ObjectMeta& set,
                    PodSink& sink) {
  SetController(*model.mutable_metadata(), "apps/v1", "ReplicaSet", set);
  sink.Repeat(CountIn(spec["replicas"]), spec["replicas"],
              [&](int64_t index) { sink.Create(Numbered(model, prefix, index), spec["template"]); });
}

void ExpandReplicaSet(const Field& spec, const k8s::ObjectMeta& meta, PodSink& sink) {
  CreateReplicas(spec, sink.Model(spec["template"], meta.namespace_()), meta.name(), meta, sink);
}

void ExpandDeployment(const Field& spec, const k8s::ObjectMeta& meta, PodSink& sink) {
  // With no hash after it, the ReplicaSet gives its gang the name that the user knows.
  k8s::ObjectMeta set = ChildOf(meta, "replicas");
  set.set_name(meta.name());
  SetController(set, "apps/v1", "Deployment", meta);
  k8s::LabelSelector selector;
  Decode(spec["selector"], selector);
  SetEntry(*selector.mutable_match_labels(), kTemplateHash, set.uid());
  sink.CreateReplicaSet(set, selector);
  k8s::Pod model = sink.Model(spec["template"], meta.namespace_());
  Label(model, kTemplateHash, set.uid());
  CreateReplicas(spec, std::move(model), meta.name(), set, sink);
}

k8s::Pod StatefulPod(const k8s::Pod& model, const k8s::ObjectMeta& set, int64_t ordinal,
                     const Field& claim_templates, PodSink& sink) {
  k8s::Pod pod = Numbered(model, set.name(), ordinal);
  const std::string name = pod.metadata().name();
  SetController(*pod.mutable_metadata(), "apps/v1", "StatefulSet", set);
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

void ExpandStatefulSet(const Field& spec, const k8s::ObjectMeta& meta, PodSink& sink) {
  const k8s::Pod model = sink.Model(spec["template"], meta.namespace_());
  const int64_t first = CountIn(spec["ordinals"]["start"], 0);
  sink.Repeat(CountIn(spec["replicas"]), spec["replicas"], [&](int64_t index) {
    sink.Create(StatefulPod(model, meta, first + index, spec["volumeClaimTemplates"], sink),
                spec["template"]);
  });
}

// Such a Job never runs beside the first ones. It gets no pods, and the scheduler reads its template.
bool FollowsAStage(const Field& role, const std::set<std::string>& later_stages) {
  return std::ranges::any_of(role["dependsOn"].Items(), [&](const Field& dependency) {
    return dependency["status"].String() == "Complete" ||
           later_stages.contains(LooseString(dependency["name"]));
  });
}

void ExpandJobSet(const Field& spec, const k8s::ObjectMeta& meta, PodSink& sink) {
  const std::string exclusive = Cat("alpha.", kJobSet, "exclusive-topology");
  const std::string* common_level = FindEntry(meta.annotations(), exclusive);
  int64_t global_index = 0;
  std::set<std::string> later_stages;
  for (const Field& role : spec["replicatedJobs"].Required().Items()) {
    const std::string name = LooseString(role["name"].Required());
    const Field job_spec = role["template"]["spec"];
    k8s::ObjectMeta job_meta;
    Decode(role["template"]["metadata"], job_meta);
    const std::string* own_level = FindEntry(job_meta.annotations(), exclusive);
    const k8s::Pod model = sink.Model(job_spec["template"], meta.namespace_());
    if (FollowsAStage(role, later_stages)) {
      later_stages.insert(name);
      sink.SkipLaterStage();
      continue;
    }
    // Jobs without pods would never reach the limit on pods.
    const bool has_pods = CountIn(job_spec["parallelism"]) > 0 && CountIn(job_spec["completions"]) > 0;
    const int64_t jobs = has_pods ? CountIn(role["replicas"]) : 0;
    sink.Repeat(jobs, role["replicas"], [&](int64_t index) {
      const k8s::ObjectMeta job = ChildOf(meta, Cat(name, "-", index));
      k8s::Pod pod = model;
      const auto mark = [&](const char* key, const std::string& value) {
        Label(pod, Cat(kJobSet, key), value);
        Annotate(pod, Cat(kJobSet, key), value);
      };
      mark("jobset-name", meta.name());
      mark("jobset-uid", meta.uid());
      mark("restart-attempt", "0");
      mark("replicatedjob-name", name);
      mark("replicatedjob-replicas", Cat(jobs));
      mark("job-index", Cat(index));
      mark("job-global-index", Cat(global_index++));
      mark("job-key", job.uid());
      AddMissingEntries(job_meta.annotations(), *pod.mutable_metadata()->mutable_annotations());
      TakeWholeDomain(pod, Cat(kJobSet, "job-key"), own_level != nullptr ? own_level : common_level);
      CreateJobPods(job_spec, std::move(pod), job, job_spec["completionMode"].String() != "NonIndexed", sink);
    });
  }
}

void JoinLwsSubgroup(const Field& policy, const k8s::ObjectMeta& meta, int64_t size, int64_t worker,
                     k8s::Pod& pod) {
  const int64_t each = CountIn(policy["subGroupSize"], 0);
  if (each == 0) return;
  const std::string type = policy["subGroupPolicyType"].String("LeaderWorker");
  Annotate(pod, Cat(kLws, "subgroup-size"), Cat(each));
  Annotate(pod, Cat(kLws, "subgroup-policy-type"), type);
  if (worker == 0 && type == "LeaderExcluded") return;
  const bool leader_is_extra = (size - 1) % each == 0;
  const int64_t index = std::max<int64_t>(worker - (leader_is_extra ? 1 : 0), 0) / each;
  Label(pod, Cat(kLws, "subgroup-index"), Cat(index));
  Label(pod, Cat(kLws, "subgroup-key"),
        Cat(*FindEntry(pod.metadata().labels(), Cat(kLws, "group-key")), "-", index));
  TakeWholeDomain(pod, Cat(kLws, "subgroup-key"),
                  FindEntry(meta.annotations(), Cat(kLws, "subgroup-exclusive-topology")));
}

void ExpandLeaderWorkerSet(const Field& spec, const k8s::ObjectMeta& meta, PodSink& sink) {
  const Field templates = spec["leaderWorkerTemplate"];
  const Field worker_template = templates["workerTemplate"];
  const Field leader_template =
      templates["leaderTemplate"].present() ? templates["leaderTemplate"] : worker_template;
  const k8s::Pod leader = sink.Model(leader_template, meta.namespace_());
  const k8s::Pod worker = sink.Model(worker_template, meta.namespace_());
  const Field claim_templates = templates["volumeClaimTemplates"];
  const int64_t size = templates["size"].Int(1, 1, INT32_MAX);
  sink.Repeat(CountIn(spec["replicas"]), spec["replicas"], [&](int64_t group) {
    const k8s::ObjectMeta workers = ChildOf(meta, Cat(group));
    const auto create = [&](int64_t index) {
      k8s::Pod pod = index == 0 ? StatefulPod(leader, meta, group, claim_templates, sink)
                                : StatefulPod(worker, workers, index, claim_templates, sink);
      Label(pod, Cat(kLws, "name"), meta.name());
      Label(pod, Cat(kLws, "group-index"), Cat(group));
      Label(pod, Cat(kLws, "group-key"), workers.uid());
      Label(pod, Cat(kLws, "worker-index"), Cat(index));
      Annotate(pod, Cat(kLws, "size"), Cat(size));
      TakeWholeDomain(pod, Cat(kLws, "group-key"),
                      FindEntry(meta.annotations(), Cat(kLws, "exclusive-topology")));
      JoinLwsSubgroup(templates["subGroupPolicy"], meta, size, index, pod);
      sink.Create(std::move(pod), index == 0 ? leader_template : worker_template);
    };
    create(0);
    sink.Repeat(size - 1, templates["size"], [&](int64_t index) { create(index + 1); });
  });
}

struct Expander {
  std::string_view group;
  std::string_view kind;
  void (*expand)(const Field& spec, const k8s::ObjectMeta& meta, PodSink& sink);
};

constexpr auto kExpanders = std::to_array<Expander>({
    {"batch", "Job", ExpandJob},
    {"apps", "Deployment", ExpandDeployment},
    {"apps", "ReplicaSet", ExpandReplicaSet},
    {"apps", "StatefulSet", ExpandStatefulSet},
    {"jobset.x-k8s.io", "JobSet", ExpandJobSet},
    {"leaderworkerset.x-k8s.io", "LeaderWorkerSet", ExpandLeaderWorkerSet},
});

const Expander* ExpanderOf(const Manifest& manifest) {
  const auto* found = std::ranges::find_if(kExpanders, [&](const Expander& each) {
    return each.kind == manifest.kind && each.group == manifest.group();
  });
  return found == kExpanders.end() ? nullptr : found;
}

}  // namespace

bool IsWorkload(const Manifest& manifest) { return ExpanderOf(manifest) != nullptr; }

void Expand(const Manifest& manifest, const Field& body, const k8s::ObjectMeta& meta, PodSink& sink) {
  ExpanderOf(manifest)->expand(body["spec"].Required(), meta, sink);
}

std::string WorkloadKey(const std::string& kind, const std::string& ns, const std::string& name) {
  return Cat(kind, "/", ns, "/", name);
}

std::vector<std::string> WorkloadsOf(const k8s::Pod& pod) {
  const k8s::ObjectMeta& meta = pod.metadata();
  std::vector<std::string> keys;
  if (const k8s::OwnerReference* owner = ControllerOf(meta)) {
    keys.push_back(WorkloadKey(owner->kind(), meta.namespace_(), owner->name()));
    if (owner->kind() == "ReplicaSet" && FindEntry(meta.labels(), kTemplateHash) != nullptr)
      keys.push_back(
          WorkloadKey("Deployment", meta.namespace_(), owner->name().substr(0, owner->name().rfind('-'))));
  }
  if (const std::string* name = FindEntry(meta.labels(), Cat(kJobSet, "jobset-name")))
    keys.push_back(WorkloadKey("JobSet", meta.namespace_(), *name));
  if (const std::string* name = FindEntry(meta.labels(), Cat(kLws, "name")))
    keys.push_back(WorkloadKey("LeaderWorkerSet", meta.namespace_(), *name));
  return keys;
}

const k8s::OwnerReference* ControllerOf(const k8s::ObjectMeta& meta) {
  const auto found = std::ranges::find_if(meta.owner_references(), &k8s::OwnerReference::controller);
  return found == meta.owner_references().end() ? nullptr : &*found;
}

void SetController(k8s::ObjectMeta& meta, const std::string& api_version, const std::string& kind,
                   const k8s::ObjectMeta& owner) {
  k8s::OwnerReference& reference = *meta.add_owner_references();
  reference.set_api_version(api_version);
  reference.set_kind(kind);
  reference.set_name(owner.name());
  reference.set_uid(owner.uid());
  reference.set_controller(true);
}

}  // namespace muster::sim
