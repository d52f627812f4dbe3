// How the cost of a gang whose pods come in turns grows with its size, on one node for each member.
#include "base/check.h"
#include "bench/engine/measures.h"
#include "proto/kinds/kinds.h"
#include "tests/support/world.h"

namespace muster::test {
namespace {

Builder WholeHostPod(const std::string& name) { return MakePod(name, {{"nvidia.com/gpu", "8"}}); }

Builder SizedOwner(const ResourceType& type, int size, const std::string& spec) {
  return Builder(type, "default", "job")
      .Json(R"({"metadata": {"uid": "job"}})")
      .Annotations({{"muster.sched/min-count", Cat(size)}})
      .Spec(spec);
}

// From the first pod to the last bind of a JobSet of two stages, each with one Job for each node.
double SecondsForStagedJobSet(int size) {
  World world;
  world.PutNodes(size, {{"nvidia.com/gpu", "8"}});
  const std::string jobs =
      Cat(R"("replicas": )", size, R"(, "template": {"spec": {"completions": 1, "template":
      {"spec": {"containers": [{"resources": {"limits": {"nvidia.com/gpu": 8}}}]}}}})");
  world.Put(SizedOwner(kJobSets, size,
                       Cat(R"({"replicatedJobs": [{"name": "a", )", jobs, R"(}, {"name": "b", )", jobs,
                           R"(, "dependsOn": [{"name": "a", "status": "Complete"}]}]})")));
  world.Run();
  const auto pod_of = [](const std::string& role, int job) {
    return WholeHostPod(Cat(role, "-", job))
        .Labels({{"jobset.sigs.k8s.io/jobset-name", "job"},
                 {"jobset.sigs.k8s.io/replicatedjob-name", role},
                 {"jobset.sigs.k8s.io/job-index", Cat(job)}});
  };
  for (int job = 0; job < size; ++job) world.Put(pod_of("a", job));
  double seconds = CpuSecondsOf([&] { world.Run(); });
  for (int job = 0; job < size; ++job)
    world.PatchPod(Cat("a-", job), R"({"status": {"phase": "Succeeded"}})");
  seconds += CpuSecondsOf([&] { world.Run(); });
  for (int job = 0; job < size; ++job) world.Put(pod_of("b", job));
  seconds += CpuSecondsOf([&] { world.Run(); });
  Check(world.Requests("binding") == 2 * size, "both stages are bound");
  return seconds;
}

// For each of the first pods of an OrderedReady StatefulSet, with all the others still to come.
double SecondsPerOrderedPod(int size) {
  constexpr int kTimedPods = 20;
  World world;
  world.PutNodes(size, {{"nvidia.com/gpu", "8"}});
  world.Put(SizedOwner(kStatefulSets, size, Cat(R"({"replicas": )", size, "}")));
  const auto add_pod = [&](int index) {
    world.Put(WholeHostPod(Cat("job-", index))
                  .Labels({{"apps.kubernetes.io/pod-index", Cat(index)}})
                  .Json(R"({"metadata": {"ownerReferences": [{"apiVersion": "apps/v1", "kind": "StatefulSet",
                      "controller": true, "name": "job", "uid": "job"}]}})"));
    return CpuSecondsOf([&] { world.Run(); });
  };
  add_pod(0);
  double seconds = 0;
  for (int index = 1; index <= kTimedPods; ++index) seconds += add_pod(index);
  Check(world.Requests("binding") == kTimedPods + 1, "each pod is bound");
  return seconds / kTimedPods;
}

// Linear work has a ratio of 10, and somewhat more as it outgrows the caches. Quadratic work has 100.
constexpr double kAboutTenTimes = 20;

void StagedJobSetOf5000(benchmark::State& state) {
  RaceInTurns(
      state, "times_500", kAboutTenTimes, [] { return SecondsForStagedJobSet(5000); },
      [] { return SecondsForStagedJobSet(500); });
}

void OnePodOfAnOrderedSetOf5000(benchmark::State& state) {
  RaceInTurns(
      state, "times_500", kAboutTenTimes, [] { return SecondsPerOrderedPod(5000); },
      [] { return SecondsPerOrderedPod(500); });
}

BENCHMARK(StagedJobSetOf5000)->UseManualTime()->Iterations(3)->Unit(benchmark::kMillisecond);
BENCHMARK(OnePodOfAnOrderedSetOf5000)->UseManualTime()->Iterations(3)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace muster::test
