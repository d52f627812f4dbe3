// What a decision costs inside the engine, with the default profile and no API server.

#include <benchmark/benchmark.h>

#include "base/text.h"
#include "framework/cycle/cycle.h"
#include "tests/world/bare_engine.h"
#include "tests/world/rules.h"

namespace muster::test {
namespace {

void AddNodes(BareEngine& engine, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    engine.Put(MakeNode(Cat("node-", i), {{"cpu", "64"}, {"memory", "512Gi"}, {"nvidia.com/gpu", "8"}})
                   .Labels({{"topology.kubernetes.io/zone", Cat("zone-", i % 3)}}));
  }
}

// Decides `pods` in turn, for ever. Each is placed, and the oldest leave, so the cluster stays partly full.
void PlaceInTurn(benchmark::State& state, BareEngine& engine, const std::vector<PodPtr>& pods) {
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

void PlaceShapes(benchmark::State& state, int64_t shapes) {
  BareEngine engine;
  AddNodes(engine, state.range(0));
  PlaceInTurn(state, engine, MakePods(4096, shapes));
}

void LookAlikePod(benchmark::State& state) { PlaceShapes(state, 1); }

void NewShape(benchmark::State& state) { PlaceShapes(state, 4096); }

// 3,000 pods of one app on 5,000 nodes, beside running pods of 100 other apps that have the same kind of
// rule.
void PlaceBesideRunning(benchmark::State& state, std::string (*rule_for)(const std::string& app)) {
  constexpr int64_t kNodeCount = 5000;
  constexpr int64_t kApps = 100;
  BareEngine engine;
  AddNodes(engine, kNodeCount);
  const auto pod_of = [&](const std::string& app) {
    return ToPod(MakePod(app, {{"cpu", "100m"}}).Labels({{"app", app}}).Spec(rule_for(app)));
  };
  for (int64_t i = 0; i < state.range(0); ++i) {
    const int64_t app = i * kApps / state.range(0);
    engine.cluster().AddPod(pod_of(Cat("other-", app)), Symbol(Cat("node-", i % kNodeCount)));
  }
  std::vector<PodPtr> pods(3000);
  for (PodPtr& pod : pods) pod = pod_of("web");
  PlaceInTurn(state, engine, pods);
}

void SpreadBesideRunning(benchmark::State& state) {
  PlaceBesideRunning(state, [](const std::string& app) { return Spread(app, kZone, true); });
}

void AntiAffinityBesideRunning(benchmark::State& state) {
  PlaceBesideRunning(state,
                     [](const std::string& app) { return Required("podAntiAffinity", Term(app, kHost)); });
}

// The peer of the cached paths: every filter and scorer on every node, with no cache.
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
  const Unit unit = GangUnit(MakePods(1000, 1), 1000);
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
BENCHMARK(SpreadBesideRunning)->Arg(10'000)->Arg(100'000)->Unit(benchmark::kMicrosecond);
BENCHMARK(AntiAffinityBesideRunning)->Arg(10'000)->Arg(100'000)->Unit(benchmark::kMicrosecond);
BENCHMARK(UncachedPod)->Arg(5'000)->Unit(benchmark::kMicrosecond);
BENCHMARK(GangOf1000)->Arg(5'000)->Unit(benchmark::kMillisecond);
BENCHMARK(WholeSchedulerOnSim)->Arg(5'000)->Iterations(20)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace muster::test

BENCHMARK_MAIN();
