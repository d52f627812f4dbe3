// What a decision costs inside the engine, with the default profile and no API server.

#include "bench/engine/measures.h"
#include "framework/placement/cycle.h"
#include "tests/support/bare_engine.h"
#include "tests/support/rules.h"

namespace muster::test {
namespace {

void AddNodes(BareEngine& engine, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    engine.Put(MakeNode(Cat("node-", i), {{"cpu", "64"}, {"memory", "512Gi"}, {"nvidia.com/gpu", "8"}})
                   .Labels({{"topology.kubernetes.io/zone", Cat("zone-", i % 3)}}));
  }
}

// Decides `pods` in turn, for ever. Each is placed, and the oldest leave, so the cluster stays partly full.
class Rota {
 public:
  Rota(BareEngine& engine, std::vector<PodPtr> pods)
      : engine_(engine),
        cycle_(engine.cluster(), engine.holds()),
        pods_(std::move(pods)),
        nodes_(pods_.size()) {}

  void PlaceNext() {
    if (!nodes_[next_].empty()) engine_.cluster().RemovePod(*pods_[next_], nodes_[next_]);
    unit_.ready[0] = pods_[next_];
    nodes_[next_] = cycle_.Decide(unit_, engine_.profile()).plan.at(0).node_name;
    engine_.cluster().AddPod(pods_[next_], nodes_[next_]);
    next_ = (next_ + 1) % pods_.size();
  }

  double SecondsPerPod(int count) {
    return CpuSecondsOf([&] {
             for (int i = 0; i < count; ++i) PlaceNext();
           }) /
           count;
  }

 private:
  BareEngine& engine_;
  Cycle cycle_;
  std::vector<PodPtr> pods_;
  std::vector<Symbol> nodes_;
  Unit unit_{.ready = {nullptr}};
  size_t next_ = 0;
};

void PlaceInTurn(benchmark::State& state, BareEngine& engine, std::vector<PodPtr> pods) {
  Rota rota(engine, std::move(pods));
  for ([[maybe_unused]] auto iteration : state) rota.PlaceNext();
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

// Look-alike pods with the packing score, against the same without it.
void PackedLookAlikePod(benchmark::State& state) {
  BareEngine packed;
  BareEngine spread("pluginConfig: [{name: TopologyPlacement, args: {packAccelerators: false}}]");
  const auto pods = [&] {
    std::vector<PodPtr> made(4096);
    for (size_t i = 0; i < made.size(); ++i)
      made[i] = ToPod(MakePod(Cat("pod-", i),
                              {{"cpu", "1"}, {"memory", "4Gi"}, {"nvidia.com/gpu", Cat(state.range(0))}}));
    return made;
  }();
  AddNodes(packed, 5000);
  AddNodes(spread, 5000);
  for (const PodPtr& pod : pods) packed.Announce(pod);
  Rota with(packed, pods);
  Rota without(spread, pods);
  RaceInTurns(
      state, "times_unpacked", 1.5, [&] { return with.SecondsPerPod(20'000); },
      [&] { return without.SecondsPerPod(20'000); });
}

void NewShape(benchmark::State& state) { PlaceShapes(state, 4096); }

void PlaceOnTenTimesTheNodes(benchmark::State& state, int64_t shapes, int pods_in_a_turn, double target) {
  BareEngine large;
  BareEngine small;
  AddNodes(large, 100'000);
  AddNodes(small, 10'000);
  Rota on_large(large, MakePods(4096, shapes));
  Rota on_small(small, MakePods(4096, shapes));
  RaceInTurns(
      state, "times_on_10000", target, [&] { return on_large.SecondsPerPod(pods_in_a_turn); },
      [&] { return on_small.SecondsPerPod(pods_in_a_turn); });
}

void LookAlikePodOn100000Nodes(benchmark::State& state) { PlaceOnTenTimesTheNodes(state, 1, 20'000, 2); }
void NewShapeOn100000Nodes(benchmark::State& state) { PlaceOnTenTimesTheNodes(state, 4096, 100, 10); }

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

// More shapes than are cached, each with inter-pod rules of its own.
void PodOf1000Apps(benchmark::State& state) {
  BareEngine engine;
  AddNodes(engine, state.range(0));
  std::vector<PodPtr> pods(5000);
  for (size_t i = 0; i < pods.size(); ++i) {
    const std::string app = Cat("app-", i % 1000);
    pods[i] = ToPod(MakePod(app, {{"cpu", "100m"}})
                        .Labels({{"app", app}})
                        .Spec(Spread(app, kZone, true))
                        .Spec(Required("podAntiAffinity", Term(app, kHost))));
  }
  PlaceInTurn(state, engine, pods);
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

BENCHMARK(LookAlikePod)->Arg(5'000)->Unit(benchmark::kMicrosecond);
BENCHMARK(PackedLookAlikePod)
    ->ArgName("gpus")
    ->Arg(0)
    ->Arg(1)
    ->UseManualTime()
    ->Iterations(20)
    ->Unit(benchmark::kMicrosecond);
BENCHMARK(NewShape)->Arg(5'000)->Unit(benchmark::kMicrosecond);
BENCHMARK(LookAlikePodOn100000Nodes)->UseManualTime()->Iterations(20)->Unit(benchmark::kMicrosecond);
BENCHMARK(NewShapeOn100000Nodes)->UseManualTime()->Iterations(20)->Unit(benchmark::kMicrosecond);
BENCHMARK(PodOf1000Apps)->Arg(5'000)->Unit(benchmark::kMicrosecond);
BENCHMARK(SpreadBesideRunning)->Arg(10'000)->Arg(100'000)->Unit(benchmark::kMicrosecond);
BENCHMARK(AntiAffinityBesideRunning)->Arg(10'000)->Arg(100'000)->Unit(benchmark::kMicrosecond);
BENCHMARK(UncachedPod)->Arg(5'000)->Unit(benchmark::kMicrosecond);
BENCHMARK(GangOf1000)->Arg(5'000)->Unit(benchmark::kMillisecond);
BENCHMARK(WholeSchedulerOnSim)->Arg(5'000)->Iterations(20)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace muster::test

BENCHMARK_MAIN();
