// Searches that are large on a full cluster: for devices, for victims, and for a packing.
#include <algorithm>
#include <array>

#include "bench/backlog/full_cluster.h"
#include "bench/engine/measures.h"
#include "proto/kinds/kinds.h"

namespace muster::test {
namespace {

Builder SliceOf(int node, int devices) {
  const std::string name = Cat("n-", node);
  Builder slice(kResourceSlices, "", name);
  slice.Spec(Cat(R"({"driver": "gpu", "nodeName": ")", name, R"(", "pool": {"name": ")", name,
                 R"(", "resourceSliceCount": 1}})"));
  for (int i = 0; i < devices; ++i)
    slice.Spec(Cat(R"({"devices": [{"name": "d)", i, R"(", "attributes": {"uuid": {"string": ")", node, "-",
                   i, "\"}}}]}"));
  return slice;
}

// No two of the 40,000 devices are alike, and each of 200 waiting pods has a selector of its own.
void ChangedSlice(benchmark::State& state) {
  World world;
  world.Put(Builder(kDeviceClasses, "", "gpu"));
  for (int node = 0; node < kFullNodes; ++node) {
    world.Put(GpuNode(node));
    world.Put(SliceOf(node, 8));
  }
  for (int i = 0; i < 200; ++i) {
    world.Put(
        Builder(kResourceClaims, "default", Cat("c-", i))
            .Spec(Cat(
                R"({"devices": {"requests": [{"name": "r", "exactly": {"deviceClassName": "gpu", "allocationMode": "ExactCount", "count": 1,
                      "selectors": [{"cel": {"expression": "device.attributes['gpu'].uuid == 'gone-)",
                i, R"('"}}]}}]}})")));
    world.Put(MakePod(Cat("w-", i))
                  .Spec(Cat(R"({"resourceClaims": [{"name": "c", "resourceClaimName": "c-)", i, R"("}]})")));
  }
  world.Run(20s);
  if (world.Pod("w-199").reason != "Unschedulable") state.SkipWithError("the pods have not been tried");
  double seconds = 0;
  int node = 0;
  for ([[maybe_unused]] auto iteration : state) {
    world.Put(SliceOf(node++, 7));
    const double took = CpuSecondsOf([&] { world.Run(1s); });
    state.SetIterationTime(took);
    seconds += took;
  }
  ShowAgainstTarget(state, "ms", 1000 * seconds / node, 10);
}

// A pod of the first role fills a node, and so does one of each other role together.
Builder OfFourRoles(int index, int size) {
  constexpr std::array kRoles{std::pair("8", "30"), std::pair("4", "20"), std::pair("2", "30"),
                              std::pair("2", "10")};
  const auto [gpus, cpus] = kRoles.at(index % 4);
  return MakePod(Cat("g-", index), {{"nvidia.com/gpu", gpus}, {"cpu", cpus}})
      .Priority(10)
      .Gang("g", size)
      .Labels({{"training.kubeflow.org/replica-type", Cat("role", index % 4)}});
}

void FourRolesFillTheCluster(benchmark::State& state) {
  constexpr int kMembers = 1000;
  World world(RackProfile());
  for (int node = 0; node < state.range(0); ++node) world.Put(GpuNode(node));
  world.Run();
  for (int i = 0; i < kMembers; ++i) world.Put(OfFourRoles(i, kMembers));
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(CpuSecondsOf([&] { world.Run(); }));
  ShowAgainstTarget(state, "unplaced", kMembers - world.Bound(), 0);
}

// Puts 8 pods of one GPU on each node, under 100 PodDisruptionBudgets.
void FillWithVictims(World& world) {
  constexpr int kBudgets = 100;
  for (int node = 0; node < kFullNodes; ++node) {
    world.Put(GpuNode(node));
    world.PutMany(8, Cat("low-", node),
                  MakePod("", {{"nvidia.com/gpu", "1"}, {"cpu", "100m"}})
                      .Labels({{"app", Cat("a", node % kBudgets)}})
                      .On(Cat("n-", node)));
  }
  for (int i = 0; i < kBudgets; ++i) {
    world.Put(Builder(kDisruptionBudgets, "default", Cat("b", i))
                  .Spec(Cat(R"({"selector": {"matchLabels": {"app": "a)", i, "\"}}}"))
                  .Status(R"({"disruptionsAllowed": 5})"));
  }
  world.Run();
}

// Small pods come one after another, from when the gang's last member exists until a victim has been deleted.
void BehindFourRolesThatPreempt(benchmark::State& state) {
  constexpr int kMembers = 8000;
  World world(RackProfile());
  FillWithVictims(world);
  bool deleted = false;
  world.Inject([&](const ApiRequest& request) {
    deleted = deleted || request.verb == Verb::kDelete;
    return sim::Fault();
  });
  const auto put = [&](int i) {
    world.Put(OfFourRoles(i, kMembers).Annotations({{"muster.sched/preferred-topology", kRackLabel}}));
  };
  for (int i = 1; i < kMembers; ++i) put(i);
  world.Run(10s);
  put(0);
  double longest = 0;
  double total = 0;
  for ([[maybe_unused]] auto iteration : state) {
    for (int pod = 0; !deleted && pod < 10'000; ++pod) {
      const std::string name = Cat("small-", pod);
      double wait = CpuSecondsOf([&] { world.Step(); });
      world.Put(MakePod(name, {{"cpu", "100m"}}));
      wait += CpuSecondsOf([&] {
        while (world.Pod(name).node.empty() && world.Step()) {
        }
      });
      longest = std::max(longest, wait);
      total += wait;
    }
    state.SetIterationTime(total);
  }
  if (!deleted) state.SkipWithError("the gang has not preempted");
  ShowAgainstTarget(state, "longest_wait_ms", 1000 * longest, 100);
}

BENCHMARK(ChangedSlice)->UseManualTime()->Iterations(20)->Unit(benchmark::kMillisecond);
BENCHMARK(FourRolesFillTheCluster)
    ->Arg(550)
    ->Arg(500)
    ->UseManualTime()
    ->Iterations(1)
    ->Unit(benchmark::kMillisecond);
BENCHMARK(BehindFourRolesThatPreempt)->UseManualTime()->Iterations(1)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace muster::test
