// What the search for a move costs the other pods, on a cluster whose free GPUs are scattered.
#include <algorithm>

#include "bench/backlog/full_cluster.h"
#include "bench/engine/measures.h"

namespace muster::test {
namespace {

// Every node has six movable pods of one GPU. With `has_room` false, their CPU lets none of them move.
void FillWithMovers(World& world, bool has_room) {
  for (int node = 0; node < kFullNodes; ++node) {
    world.Put(GpuNode(node));
    world.PutMany(
        6, Cat("mover-", node),
        MakePod("", {{"nvidia.com/gpu", "1"}, {"cpu", has_room ? "1" : "10"}})
            .Annotations({{"muster.sched/movable", "true"}})
            .Json(Cat(
                R"({"metadata":{"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","controller":true,"name":"r)",
                node, R"(","uid":"r)", node, "\"}]}}"))
            .On(Cat("n-", node)));
  }
  world.Run();
}

// A pod that comes waits for the task that is running, so the longest task is the longest delay. The
// arguments are the gang's size, whether it requires a rack, and whether a move exists.
void BehindASearchForAMove(benchmark::State& state) {
  World world(RackProfile("{name: Consolidation, args: {after: 1m, maxPodsPerHour: 256}}"));
  const bool has_room = state.range(2) != 0;
  FillWithMovers(world, has_room);
  Builder member = MakePod("", {{"nvidia.com/gpu", "8"}, {"cpu", "8"}}).Gang("g", state.range(0));
  if (state.range(1) != 0) member.Annotations({{"muster.sched/required-topology", kRackLabel}});
  world.server().DeletePodsGracefully();
  world.PutMany(static_cast<int>(state.range(0)), "g", member);
  world.Run(55s);
  double longest = 0;
  for ([[maybe_unused]] auto iteration : state) {
    // The span is so short that it seldom has two tasks, and then overstates the delay.
    for (int span = 0; span < 30'000; ++span)
      longest = std::max(longest, CpuSecondsOf([&] { world.Run(1ms); }));
    state.SetIterationTime(longest);
  }
  if ((world.Requests("eviction") > 0) != has_room) state.SkipWithError("the move is not the one expected");
  state.counters["moved"] = world.Requests("eviction") / 2.0;
  ShowAgainstTarget(state, "longest_wait_ms", 1000 * longest, 100);
}

BENCHMARK(BehindASearchForAMove)
    ->ArgNames({"members", "rack", "exists"})
    ->Args({1, 0, 1})
    ->Args({16, 1, 1})
    ->Args({40, 0, 1})
    ->Args({1, 0, 0})
    ->Args({16, 1, 0})
    ->UseManualTime()
    ->Iterations(1)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace muster::test
