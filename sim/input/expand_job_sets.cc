#include <map>
#include <set>

#include "base/spelling.h"
#include "base/text.h"
#include "proto/entries.h"
#include "proto/kinds/owner_specs.h"
#include "sim/input/expanders.h"

namespace muster::sim {
namespace {

constexpr const char* kJobSet = "jobset.sigs.k8s.io/";
constexpr const char* kExclusiveJobs = "alpha.jobset.sigs.k8s.io/exclusive-topology";
constexpr const char* kByNodeSelector = "alpha.jobset.sigs.k8s.io/node-selector";

// JobSet's webhook refuses these too.
void CheckJobNames(const std::vector<Field>& roles) {
  std::set<std::string> earlier;
  for (const Field& role : roles) {
    for (const Field& dependency : role["dependsOn"].Items()) {
      const std::string name = LooseString(dependency["name"].Required());
      if (earlier.contains(name)) continue;
      dependency["name"].Fail(Cat("no earlier replicated Job is named ", Quoted(name),
                                  DidYouMean(name, {earlier.begin(), earlier.end()})));
      return;
    }
    if (!earlier.insert(LooseString(role["name"].Required())).second)
      role["name"].Fail("another replicated Job has this name");
  }
}

void TakeExclusiveDomain(const k8s::ObjectMeta& set, ChildJob& child) {
  const k8s::ObjectMeta& job = child.job.metadata();
  const k8s::ObjectMeta& asking = FindEntry(job.annotations(), kExclusiveJobs) != nullptr ? job : set;
  const std::string* level = FindEntry(asking.annotations(), kExclusiveJobs);
  if (level == nullptr) return;
  Annotate(child.model, kExclusiveJobs, *level);
  const std::string* by_selector = FindEntry(asking.annotations(), kByNodeSelector);
  if (by_selector == nullptr) {
    TakeWholeDomain(child.model, Cat(kJobSet, "job-key"), level);
    // The domain is kept from Jobs of any namespace, but only from those of the same priority.
    k8s::PodSpec& pod = *child.model.mutable_spec();
    k8s::PodAffinityTerm& apart =
        *pod.mutable_affinity()->mutable_pod_anti_affinity()->mutable_required()->rbegin();
    apart.mutable_namespace_selector();
    SetEntry(*apart.mutable_label_selector()->mutable_match_labels(), Cat(kJobSet, "priority"),
             Cat(pod.priority()));
    child.leader_first = true;
    return;
  }
  Annotate(child.model, kByNodeSelector, *by_selector);
  k8s::PodSpec& spec = *child.model.mutable_spec();
  SetEntry(*spec.mutable_node_selector(), "alpha.jobset.sigs.k8s.io/namespaced-job",
           Cat(job.namespace_(), "_", job.name()));
  k8s::Toleration& toleration = *spec.add_tolerations();
  toleration.set_key("alpha.jobset.sigs.k8s.io/no-schedule");
  toleration.set_operator_("Exists");
  toleration.set_effect("NoSchedule");
}

}  // namespace

void CreateJobSetJobs(const k8s::JobSet& set, const std::vector<Field>& roles,
                      const std::vector<k8s::Pod>& models, PodSink& sink) {
  CheckJobNames(roles);
  if (roles.empty() || !roles[0].status().ok()) return;
  const k8s::ObjectMeta& meta = set.metadata();
  const std::vector<std::vector<owners::JobDependency>> dependencies = owners::DependenciesOf(set.spec());
  std::map<std::string, int64_t> group_sizes;
  std::map<std::string, int64_t> group_indexes;
  int64_t all_jobs = 0;
  for (const Field& role : roles) {
    group_sizes[role["groupName"].String("default")] += CountIn(role["replicas"]);
    all_jobs += CountIn(role["replicas"]);
  }
  int64_t global_index = 0;
  for (size_t i = 0; i < roles.size(); ++i) {
    const k8s::JobSet::ReplicatedJob& role = set.spec().replicated_jobs(static_cast<int>(i));
    const Field job_spec = roles[i]["template"]["spec"];
    for (const char* count : {"parallelism", "completions"}) CountIn(job_spec[count]);
    const std::string group = roles[i]["groupName"].String("default");
    Turn turn{.sets = {Cat(meta.uid(), "/", i)}, .role = role.name()};
    for (const auto& [on, complete] : dependencies[i])
      turn.after.push_back({.set = Cat(meta.uid(), "/", on), .complete = complete});
    // Jobs without pods would never reach the limit on pods.
    const int64_t jobs = owners::JobSize::Of(role.template_().spec()).Wanted(0, 0) > 0 ? role.replicas() : 0;
    sink.Repeat(jobs, roles[i]["replicas"], [&](int64_t index) {
      ChildJob child{.model = models[i],
                     .pod_template = job_spec["template"],
                     .count_field = job_spec["parallelism"],
                     .indexed = job_spec["completionMode"].String() != "NonIndexed",
                     .turn = turn};
      k8s::ObjectMeta& job = *child.job.mutable_metadata() = ChildOf(meta, Cat(role.name(), "-", index));
      *job.mutable_labels() = role.template_().metadata().labels();
      *job.mutable_annotations() = role.template_().metadata().annotations();
      SetController(job, "jobset.x-k8s.io/v1alpha2", "JobSet", meta);
      *child.job.mutable_spec() = role.template_().spec();
      const auto mark = [&](const char* key, const std::string& value) {
        SetEntry(*job.mutable_labels(), Cat(kJobSet, key), value);
        Label(child.model, Cat(kJobSet, key), value);
        Annotate(child.model, Cat(kJobSet, key), value);
      };
      mark("jobset-name", meta.name());
      mark("jobset-uid", meta.uid());
      mark("restart-attempt", "0");
      mark("replicatedjob-name", role.name());
      mark("replicatedjob-replicas", Cat(jobs));
      mark("job-index", Cat(index));
      mark("job-global-index", Cat(global_index++));
      mark("job-key", job.uid());
      mark("global-replicas", Cat(all_jobs));
      mark("group-name", group);
      mark("group-replicas", Cat(group_sizes[group]));
      mark("job-group-index", Cat(group_indexes[group]++));
      Label(child.model, Cat(kJobSet, "priority"), Cat(child.model.spec().priority()));
      TakeExclusiveDomain(meta, child);
      CreateChildJob(std::move(child), sink);
    });
  }
}

void ExpandJobSet(const Workload& workload, PodSink& sink) {
  k8s::JobSet set;
  *set.mutable_metadata() = workload.meta;
  Decode(workload.spec, *set.mutable_spec());
  const std::vector<Field> roles = workload.spec["replicatedJobs"].Required().Items();
  std::vector<k8s::Pod> models;
  models.reserve(roles.size());
  for (const Field& role : roles)
    models.push_back(sink.Model(role["template"]["spec"]["template"], workload.meta.namespace_(), nullptr));
  CreateJobSetJobs(set, roles, models, sink);
}

}  // namespace muster::sim
