#include "bench/backlog/full_cluster.h"

#include "base/text.h"

namespace muster::test {
namespace {

constexpr const char* kBlockLabel = "example.com/block";
constexpr const char* kRunsToCompletion = R"({"restartPolicy": "Never"})";

std::string TimeAgo(World& world, int seconds) {
  return absl::FormatTime(R"("%Y-%m-%dT%H:%M:%SZ")", world.loop().WallNow() - absl::Seconds(seconds),
                          absl::UTCTimeZone());
}

}  // namespace

std::string RackProfile(const std::string& more) {
  return Cat("pluginConfig: [{name: TopologyPlacement, args: {levels: [", kBlockLabel, ", ", kRackLabel,
             "]}}, ", more, "]");
}

Builder GpuNode(int index) {
  return MakeNode(Cat("n-", index), {{"cpu", "64"}, {"memory", "512Gi"}, {"nvidia.com/gpu", "8"}})
      .Labels({{kRackLabel, Cat("r", index / 16)}, {kBlockLabel, Cat("b", index / 256)}});
}

FullCluster::FullCluster(int nodes, Backlog backlog)
    : world(RackProfile(
          backlog == Backlog::kNoReservations ? "{name: GangScheduling, args: {reserveAfter: 0s}}" : "")) {
  for (int i = 0; i < nodes; ++i) {
    const std::string node = Cat("n-", i);
    world.Put(GpuNode(i));
    world.Put(MakePod(Cat("agent-", i), {{"cpu", "100m"}}).On(node));
    world.Put(MakePod(Cat("run-", i), {{"cpu", "8"}, {"nvidia.com/gpu", "8"}})
                  .Priority(100)
                  .On(node)
                  .Spec(kRunsToCompletion)
                  .Status(Cat(R"({"startTime": )", TimeAgo(world, dice_.Below(100'000)), "}")));
    busy_.push_back(i);
  }
  const int gangs = 2 * nodes;
  for (int gang = 0; gang < gangs; ++gang) {
    const int size = dice_.OneOf({2, 2, 2, 2, 2, 3, 3, 4, 4, 4, 4, 5, 6, 8, 8, 12, 16});
    const int cpu = backlog == Backlog::kAllDifferent ? 1000 + gang : 4000;
    Builder member =
        MakePod("", {{"cpu", Cat(cpu, "m")}, {"nvidia.com/gpu", dice_.OneOf({"8", "8", "8", "4", "2"})}});
    member.Priority(dice_.OneOf({0, 10, 100}))
        .Gang(Cat("g", gang), size)
        .Spec(kRunsToCompletion)
        .Json(Cat(R"({"metadata": {"creationTimestamp": )", TimeAgo(world, 3600 + gangs - gang), "}}"))
        .Status(
            R"({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]})");
    if (const int request = dice_.Below(6); request < 4) {
      member.Annotations(
          {{request == 0 ? "muster.sched/preferred-topology" : "muster.sched/required-topology",
            request == 1 ? kBlockLabel : kRackLabel}});
    }
    world.PutMany(size, Cat("g", gang), member);
  }
}

void FullCluster::FreeANode() {
  std::swap(busy_[dice_.Below(static_cast<int>(busy_.size()))], busy_.back());
  world.DeletePod(Cat("run-", busy_.back()));
  busy_.pop_back();
}

}  // namespace muster::test
