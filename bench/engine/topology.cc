// What closeness costs inside the engine, on 5,000 nodes in 10 blocks of 25 racks.

#include <chrono>

#include <benchmark/benchmark.h>

#include "base/text.h"
#include "framework/cycle/cycle.h"
#include "tests/world/bare_engine.h"

namespace muster::test {
namespace {

constexpr int kRackedNodes = 5000;
constexpr double kMostTimesLonePods = 3;

std::string RackedProfile(bool packs) {
  return Cat("pluginConfig: [{name: TopologyPlacement, args: {levels: [block, rack], packAccelerators: ",
             packs ? "true" : "false", "}}]");
}

std::vector<PodPtr> GpuPods(int64_t count, int64_t gpus) {
  std::vector<PodPtr> pods;
  pods.reserve(count);
  for (int64_t i = 0; i < count; ++i)
    pods.push_back(
        ToPod(MakePod(Cat("pod-", i), {{"cpu", "4"}, {"memory", "32Gi"}, {"nvidia.com/gpu", Cat(gpus)}})));
  return pods;
}

// Each rack has 0 to 12 of its 20 nodes taken, so that domains differ.
void AddRacks(BareEngine& engine) {
  const PodPtr running = GpuPods(1, 8)[0];
  for (int i = 0; i < kRackedNodes; ++i) {
    const int rack = i / 20;
    const std::string name = Cat("node-", i);
    engine.Put(MakeNode(name, {{"cpu", "64"}, {"memory", "512Gi"}, {"nvidia.com/gpu", "8"}})
                   .Labels({{"block", Cat(rack / 25)}, {"rack", Cat(rack % 25)}}));
    if (i % 20 < rack * 7 % 13) engine.cluster().AddPod(running, Symbol(name));
  }
}

// Places each pod alone, and then takes them all off, as a gang's trial does.
void PlaceAlone(BareEngine& engine, Cycle& cycle, const std::vector<PodPtr>& pods) {
  std::vector<Symbol> nodes;
  nodes.reserve(pods.size());
  Unit unit{.ready = {nullptr}};
  for (const PodPtr& pod : pods) {
    unit.ready[0] = pod;
    nodes.push_back(cycle.Decide(unit, engine.profile()).plan.at(0).node_name);
    engine.cluster().AddPod(pod, nodes.back());
  }
  for (size_t i = 0; i < pods.size(); ++i) engine.cluster().RemovePod(*pods[i], nodes[i]);
}

// A gang against its pods as lone ones, in turns. Those go without the packing score, which would slow them.
void RaceLonePods(benchmark::State& state, const Unit& unit) {
  using Clock = std::chrono::steady_clock;
  BareEngine engine(RackedProfile(false));
  AddRacks(engine);
  Cycle cycle(engine.cluster(), engine.holds());
  std::chrono::duration<double> together{};
  std::chrono::duration<double> alone{};
  for ([[maybe_unused]] auto iteration : state) {
    const Clock::time_point start = Clock::now();
    benchmark::DoNotOptimize(cycle.Decide(unit, engine.profile()).plan.at(unit.needed - 1).node);
    const Clock::time_point middle = Clock::now();
    PlaceAlone(engine, cycle, unit.ready);
    together += middle - start;
    alone += Clock::now() - middle;
    state.SetIterationTime(std::chrono::duration<double>(middle - start).count());
  }
  state.counters["times_lone_pods"] = together / alone;
  state.SetLabel(Cat(together / alone <= kMostTimesLonePods ? "meets" : "MISSES", " the target of ",
                     kMostTimesLonePods));
}

Unit CloseGang(int64_t size, int64_t gpus, Closeness::Kind kind, std::string_view level) {
  Unit unit = GangUnit(GpuPods(size, gpus), size);
  unit.gang->root.closeness.push_back({.kind = kind, .key = Symbol(level)});
  return unit;
}

void GangOf1000InOneBlock(benchmark::State& state) {
  RaceLonePods(state, CloseGang(1000, 1, Closeness::Kind::kRequired, "block"));
}

// Whole nodes, which no block has enough of.
void GangOf1000AcrossBlocks(benchmark::State& state) {
  RaceLonePods(state, CloseGang(1000, 8, Closeness::Kind::kPreferred, "rack"));
}

void GangOf1000InSlicesOf8(benchmark::State& state) {
  Unit unit = CloseGang(1000, 8, Closeness::Kind::kPreferred, "block");
  Group& root = unit.gang->root;
  for (auto first = root.members.begin(); first != root.members.end(); first += 8)
    root.subgroups.push_back({.members = {first, first + 8}, .closeness = {{.key = Symbol("rack")}}});
  RaceLonePods(state, unit);
}

void GangOf4InOneRack(benchmark::State& state) {
  BareEngine engine(RackedProfile(true));
  AddRacks(engine);
  Cycle cycle(engine.cluster(), engine.holds());
  const Unit unit = CloseGang(4, 8, Closeness::Kind::kRequired, "rack");
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(cycle.Decide(unit, engine.profile()).plan.at(3).node);
}

void PackedGpuPod(benchmark::State& state) {
  BareEngine engine(RackedProfile(true));
  AddRacks(engine);
  Cycle cycle(engine.cluster(), engine.holds());
  const std::vector<PodPtr> pods = GpuPods(1000, 1);
  while (state.KeepRunningBatch(std::ssize(pods))) PlaceAlone(engine, cycle, pods);
}

BENCHMARK(GangOf1000InOneBlock)->UseManualTime()->Unit(benchmark::kMillisecond);
BENCHMARK(GangOf1000AcrossBlocks)->UseManualTime()->Unit(benchmark::kMillisecond);
BENCHMARK(GangOf1000InSlicesOf8)->UseManualTime()->Unit(benchmark::kMillisecond);
BENCHMARK(GangOf4InOneRack)->Unit(benchmark::kMicrosecond);
BENCHMARK(PackedGpuPod)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace muster::test
