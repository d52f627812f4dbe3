// What a decision costs inside the engine, with the default profile and no API server.

#include <benchmark/benchmark.h>

#include "base/text.h"
#include "framework/cycle/cycle.h"
#include "tests/world/bare_engine.h"

namespace muster::test {
namespace {

void AddNodes(BareEngine& engine, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    engine.Put(MakeNode(Cat("node-", i), {{"cpu", "64"}, {"memory", "512Gi"}, {"nvidia.com/gpu", "8"}})
                   .Labels({{"topology.kubernetes.io/zone", Cat("zone-", i % 3)}}));
  }
}

// Decides `pods` in turn, for ever. Each is placed, and the oldest leave, so the cluster stays partly full.
void PlaceInTurn(benchmark::State& state, const std::vector<PodPtr>& pods) {
  BareEngine engine;
  AddNodes(engine, state.range(0));
  Cycle cycle(engine.cluster(), engine.holds());
  std::vector<Symbol> nodes(pods.size());
  Unit unit{.ready = {nullptr}};
  size_t next = 0;
  for ([[maybe_unused]] auto iteration : state) {
    if (!nodes[next].empty()) engine.cluster().RemovePod(*pods[next], nodes[next]);
    unit.ready[0] = pods[next];
    nodes[next] = cycle.Decide(unit, engine.profile()).plan.at(0).node_name;
    engine.cluster().AddPod(pods[next], nodes[next]);
    next = (next + 1) % pods.size();
  }
  state.SetItemsProcessed(state.iterations());
}

std::vector<PodPtr> MakePods(int64_t count, int64_t shapes) {
  std::vector<PodPtr> pods;
  pods.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    pods.push_back(
        ToPod(MakePod(Cat("pod-", i), {{"cpu", Cat(1000 + (i % shapes), "m")}, {"memory", "4Gi"}})));
  }
  return pods;
}

void LookAlikePod(benchmark::State& state) { PlaceInTurn(state, MakePods(4096, 1)); }

void NewShape(benchmark::State& state) { PlaceInTurn(state, MakePods(4096, 4096)); }

// The peer of the two above: every filter and scorer on every node, with no cache.
void UncachedPod(benchmark::State& state) {
  BareEngine engine;
  AddNodes(engine, state.range(0));
  const PodPtr pod = MakePods(1, 1)[0];
  NodePicker picker;
  for ([[maybe_unused]] auto iteration : state) {
    PreparedPod prepared(*pod, engine.profile(), engine.cluster());
    prepared.PrepareScores();
    benchmark::DoNotOptimize(picker.PickUncached(prepared, NodeSet(engine.cluster().nodes())));
  }
  state.SetItemsProcessed(state.iterations());
}

// One trial and its rollback.
void GangOf1000(benchmark::State& state) {
  BareEngine engine;
  AddNodes(engine, state.range(0));
  Cycle cycle(engine.cluster(), engine.holds());
  const Unit unit{.gang = Gang{.min_count = 1000}, .ready = MakePods(1000, 1)};
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(cycle.Decide(unit, engine.profile()).plan.at(999).node);
  state.SetItemsProcessed(state.iterations() * 1000);
}

// From the watch event to the bound pod and its event, with the simulated server's own work included.
void WholeSchedulerOnSim(benchmark::State& state) {
  constexpr int kBatch = 1000;
  World world;
  world.PutNodes(static_cast<int>(state.range(0)), {{"cpu", "64"}, {"memory", "512Gi"}});
  world.Run();
  int batches = 0;
  for ([[maybe_unused]] auto iteration : state) {
    world.PutMany(kBatch, Cat("batch-", ++batches), MakePod("", {{"cpu", "100m"}}));
    world.Run();
  }
  if (world.Bound() != batches * kBatch) state.SkipWithError("not every pod was bound");
  state.SetItemsProcessed(state.iterations() * kBatch);
}

BENCHMARK(LookAlikePod)->Arg(5'000)->Arg(100'000)->Unit(benchmark::kMicrosecond);
BENCHMARK(NewShape)->Arg(5'000)->Arg(100'000)->Unit(benchmark::kMicrosecond);
BENCHMARK(UncachedPod)->Arg(5'000)->Unit(benchmark::kMicrosecond);
BENCHMARK(GangOf1000)->Arg(5'000)->Unit(benchmark::kMillisecond);
BENCHMARK(WholeSchedulerOnSim)->Arg(5'000)->Iterations(20)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace muster::test

BENCHMARK_MAIN();
