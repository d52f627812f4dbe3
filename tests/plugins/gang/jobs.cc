#include "tests/plugins/gang/jobs.h"

#include <absl/strings/str_join.h>

#include "proto/pod.pb.h"

namespace muster::test {
namespace {

std::string TemplateWith(const std::string& metadata, const std::string& resources) {
  return Cat(R"({"metadata":)", metadata, R"(,"spec":{"containers":[{"name":"main","resources":)", resources,
             "}]}}");
}

}  // namespace

std::string GangArgsOf(const std::string& args) {
  return Cat("pluginConfig: [{name: GangScheduling, args: {", args, "}}]");
}

void PutHosts(World& world, int count) { world.PutNodes(count, {{"cpu", "64"}, {"nvidia.com/gpu", "8"}}); }

Builder Gpus(const std::string& name) { return MakePod(name, {{"nvidia.com/gpu", "8"}}); }

Builder Cpus(const std::string& name, const std::string& cores) { return MakePod(name, {{"cpu", cores}}); }

Builder Owned(Builder pod, const std::string& kind, const std::string& owner) {
  return pod.Json(Cat(R"({"metadata":{"ownerReferences":[{"apiVersion":")",
                      kind.ends_with("Job") ? "batch/v1" : "apps/v1", R"(","controller":true,"kind":")", kind,
                      R"(","name":")", owner, R"(","uid":"uid-)", owner, "\"}]}}"));
}

std::string GpuTemplate(const std::string& metadata) {
  return TemplateWith(metadata, R"({"limits":{"nvidia.com/gpu":8}})");
}

std::string CpuTemplate(const std::string& metadata) {
  return TemplateWith(metadata, R"({"requests":{"cpu":"1"}})");
}

void PutStatefulSet(World& world, const std::string& policy, int replicas) {
  world.Put(Builder(kStatefulSets, "default", "s")
                .Spec(Cat(R"({"replicas":)", replicas, R"(,"podManagementPolicy":")", policy, "\"}")));
}

Builder StatefulPod(int index) {
  return Owned(Gpus(Cat("s-", index)), "StatefulSet", "s")
      .Labels({{"apps.kubernetes.io/pod-index", Cat(index)}});
}

Builder InKueueGroup(Builder pod, int total) {
  return pod.Annotations(
      {{"kueue.x-k8s.io/pod-group-name", "k"}, {"kueue.x-k8s.io/pod-group-total-count", Cat(total)}});
}

void PutLeaderWorkerSet(World& world, const std::string& startup_policy) {
  world.Put(Builder(kLeaderWorkerSets, "default", "l")
                .Spec(Cat(R"({"startupPolicy":")", startup_policy,
                          R"(","leaderWorkerTemplate":{"workerTemplate":)", GpuTemplate(), "}}")));
}

Builder LeaderWorkerPod(int index, int group) {
  const std::string name = Cat("l-", group, "-", index);
  return Owned(index == 0 ? Cpus(name) : Gpus(name), "StatefulSet", index == 0 ? "l" : Cat("l-", group))
      .Labels({{"leaderworkerset.sigs.k8s.io/name", "l"},
               {"leaderworkerset.sigs.k8s.io/group-index", Cat(group)},
               {"leaderworkerset.sigs.k8s.io/group-key", Cat("key", group)},
               {"leaderworkerset.sigs.k8s.io/worker-index", Cat(index)}})
      .Annotations({{"leaderworkerset.sigs.k8s.io/size", "3"}});
}

std::string GangMetadata(int size) {
  return Cat(R"({"labels":{"muster.sched/gang":"j"},"annotations":{"muster.sched/min-count":")", size,
             "\"}}");
}

std::string ReplicatedJob(const std::string& name, int jobs, int pods, const std::string& pod,
                          const std::string& more) {
  return Cat(R"({"name":")", name, R"(","replicas":)", jobs, R"(,"template":{"spec":{"parallelism":)", pods,
             R"(,"template":)", pod, "}}", more, "}");
}

Builder InJobSet(Builder pod, const std::string& role, int job, int index) {
  return Owned(pod.Named(Cat(role, "-", job, "-", index)), "Job", Cat(role, job))
      .Labels({{"jobset.sigs.k8s.io/jobset-name", "j"},
               {"jobset.sigs.k8s.io/jobset-uid", "uid-j"},
               {"jobset.sigs.k8s.io/replicatedjob-name", role},
               {"jobset.sigs.k8s.io/job-key", Cat(role, job)},
               {"jobset.sigs.k8s.io/job-index", Cat(job)},
               {"batch.kubernetes.io/job-completion-index", Cat(index)}});
}

std::string After(const std::string& replicated_job, const std::string& status) {
  return Cat(R"(,"dependsOn":[{"name":")", replicated_job, R"(","status":")", status, "\"}]");
}

void PutJobSet(World& world, const std::vector<std::string>& replicated_jobs) {
  world.Put(Builder(kJobSets, "default", "j")
                .Spec(Cat(R"({"replicatedJobs":[)", absl::StrJoin(replicated_jobs, ","), "]}")));
}

Builder OwnerOf(const ResourceType& type, const std::string& name, const std::string& spec) {
  return Builder(type, "default", name).Json(Cat(R"({"metadata":{"uid":"uid-)", name, "\"}}")).Spec(spec);
}

void LoseWithNode(World& world, const std::string& pod, const Builder& replacement) {
  world.DeleteNode(world.Pod(pod).node);
  world.DeletePod(pod);
  world.Put(replacement);
}

void Succeed(World& world, const std::string& pod) {
  k8s::Pod finished = *world.server().store().Get<k8s::Pod>(kPods, "default", pod);
  finished.mutable_status()->set_phase("Succeeded");
  world.server().store().Put(kPods, finished);
}

bool Exists(World& world, const std::string& pod) {
  return world.server().store().Find(kPods, "default", pod) != nullptr;
}

int FreeHosts(World& world) {
  const int nodes = static_cast<int>(world.server().store().List(kNodes).size());
  world.PutMany(nodes, "probe", Gpus(""));
  world.Run(100ms);
  const int bound = world.Bound("probe");
  for (int i = 0; i < nodes; ++i) world.DeletePod(Cat("probe-", i));
  world.Run(100ms);
  return bound;
}

}  // namespace muster::test
