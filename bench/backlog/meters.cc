// What the gauges of waiting jobs cost on a full cluster with a deep backlog.
#include "bench/backlog/full_cluster.h"
#include "bench/engine/measures.h"
#include "explain/backlog_meter.h"

namespace muster::test {
namespace {

void BacklogGauges(benchmark::State& state, Backlog backlog) {
  FullCluster cluster(kFullNodes, backlog);
  World& world = cluster.world;
  world.Run(10s);
  explain::BacklogMeter meter(world.loop(), world.scheduler());
  const double looks = metrics::Read("muster_backlog_checks_total");
  constexpr Duration kSpan = 2min;
  world.Run(kSpan);
  const double looks_per_second =
      (metrics::Read("muster_backlog_checks_total") - looks) / std::chrono::duration<double>(kSpan).count();
  double seconds = 0;
  double longest = 0;
  double stalled = 0;
  for ([[maybe_unused]] auto iteration : state) {
    cluster.FreeANode();
    world.Run(50ms);
    const double took = CpuSecondsOf([&] { meter.Measure(); });
    state.SetIterationTime(took);
    seconds += took;
    longest = std::max(longest, took);
    stalled += metrics::Read("muster_stalled_jobs");
  }
  state.counters["longest_ms"] = 1000 * longest;
  state.counters["stalled"] = stalled;
  ShowAgainstTarget(state, "percent_of_loop",
                    100 * looks_per_second * seconds / static_cast<double>(state.iterations()), 1);
}

BENCHMARK_CAPTURE(BacklogGauges, mixed, Backlog::kMixed)
    ->UseManualTime()
    ->Iterations(100)
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(BacklogGauges, in_queues, Backlog::kInQueues)
    ->UseManualTime()
    ->Iterations(100)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace muster::test
