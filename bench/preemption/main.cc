// What planning a gang's preemption costs, against placing the same gang on the same cluster when it is
// empty.
#include <algorithm>
#include <iostream>

#include <absl/strings/str_format.h>

#include "base/check.h"
#include "base/text.h"
#include "framework/plugin/registration.h"
#include "plugins/preemption/planning/planner.h"
#include "tests/world/world.h"

namespace muster::test {
namespace {

constexpr int kRounds = 11;
constexpr int kBaseNodes = 2000;
constexpr int kBaseVictims = 700;
constexpr double kMostTimesPlacement = 20;

struct Timing {
  double planning_ms = 0;
  double placing_ms = 0;
  size_t victims = 0;
};

template <typename Work>
double MedianMs(Work work) {
  std::vector<double> times;
  for (int round = 0; round < kRounds; ++round) {
    const auto began = std::chrono::steady_clock::now();
    work();
    times.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// Takes DefaultPreemption's place, to run its planning many times and evict nobody.
class Stopwatch final : public PostFilterPlugin {
 public:
  Stopwatch(Timing* timing, PluginHost& host)
      : timing_(timing), host_(host), budgets_(host), evictor_(host), devices_(host) {}

  PostFilterResult PostFilter(const Unit& unit, const Diagnosis& /*diagnosis*/, WhatIf& what_if) override {
    const VictimPool::Sources sources{host_, budgets_, evictor_, devices_};
    const VictimRules rules{unit.key, unit.priority};
    const NodeSet nodes(host_.cluster().nodes());
    timing_->planning_ms = MedianMs([&] {
      timing_->victims =
          PlanPreemption(unit, VictimPool(sources, rules, nodes), nullptr, what_if).value().victims.size();
    });
    nodes.ForEach([&](NodeId node) {
      while (!host_.cluster().pods(node).empty())
        what_if.trial().RemovePod(*host_.cluster().pods(node).back(), node);
    });
    timing_->placing_ms =
        MedianMs([&] { Check(!what_if.PlaceUnit(nullptr).empty(), "the gang fits an empty cluster"); });
    return {};
  }

 private:
  Timing* timing_;
  PluginHost& host_;
  Budgets budgets_;
  Evictor evictor_;
  ClaimedDevices devices_;
};

struct Load {
  const char* name;
  int gpus_per_pod;
  int pods_per_gang;
};

Timing Measure(const Load& load, int scale) {
  Timing timing;
  const PluginInfo stopwatch{.name = "Stopwatch",
                             .points = PointsOf<Stopwatch>(),
                             .configure = [&](const Field&) { return FactoryOf<Stopwatch>(&timing); }};
  World world("plugins: {multiPoint: {disabled: [{name: DefaultPreemption}]}}", {stopwatch});
  const int nodes = kBaseNodes * scale;
  world.PutNodes(nodes, {{"cpu", "64"}, {"memory", "512Gi"}, {"nvidia.com/gpu", "8"}});
  const Builder pod =
      MakePod("", {{"cpu", "4"}, {"memory", "32Gi"}, {"nvidia.com/gpu", Cat(load.gpus_per_pod)}});
  for (int i = 0; i < nodes * 8 / load.gpus_per_pod; ++i) {
    const int job = i / load.pods_per_gang;
    Builder low = Builder(pod).Named(Cat("low-", i)).Priority(1).On(Cat("n-", i % nodes));
    low.Status(Cat(R"({"startTime":"2025-12-)", 10 + (job * 7 % 20), "T", 10 + (job % 13), R"(:00:00Z"})"));
    world.Put(load.pods_per_gang > 1 ? low.Gang(Cat("low-", job), load.pods_per_gang) : low);
  }
  world.PutMany(kBaseVictims * scale, "high", Builder(pod).Priority(10).Gang("high", kBaseVictims * scale));
  world.Run();
  Check(std::cmp_equal(timing.victims, kBaseVictims * scale), "there is one victim for each member");
  return timing;
}

int Main() {
  std::cout
      << "Full nodes of 8 GPUs; the target is at most " << kMostTimesPlacement << " times the placement at "
      << kBaseNodes << " nodes\n"
      << "running pods               nodes  victims  planning ms  placing ms  times placing  us a node\n";
  for (const Load& load :
       {Load{"lone, 8 GPUs", 8, 1}, Load{"gangs of 10, 8 GPUs", 8, 10}, Load{"lone, 1 GPU", 1, 1}}) {
    for (const int scale : {1, 2, 4}) {
      const Timing timing = Measure(load, scale);
      const double ratio = timing.planning_ms / timing.placing_ms;
      std::cout << absl::StrFormat("%-24s %7d %8d %12.2f %11.2f %14.1f %10.2f  %s\n", load.name,
                                   kBaseNodes * scale, timing.victims, timing.planning_ms, timing.placing_ms,
                                   ratio, 1000 * timing.planning_ms / (kBaseNodes * scale),
                                   scale > 1                      ? ""
                                   : ratio <= kMostTimesPlacement ? "met"
                                                                  : "MISSED");
    }
  }
  return 0;
}

}  // namespace
}  // namespace muster::test

int main() { return muster::test::Main(); }
