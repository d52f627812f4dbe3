#include "bench/backlog/full_cluster.h"

#include "base/text.h"
#include "proto/pod.pb.h"

namespace muster::test {
namespace {

constexpr const char* kBlockLabel = "example.com/block";
constexpr const char* kQueueLabel = "muster.sched/queue";
constexpr const char* kRunsToCompletion = R"({"restartPolicy": "Never"})";

std::string TimeAgo(World& world, int seconds) {
  return absl::FormatTime(R"("%Y-%m-%dT%H:%M:%SZ")", world.loop().WallNow() - absl::Seconds(seconds),
                          absl::UTCTimeZone());
}

// There are 10 departments of 9 groups of 10 teams. The teams' guarantees cover nine tenths of the cluster.
constexpr int kTeams = 900;

std::string QueuesEntry(int nodes, std::string_view reclaim) {
  const int guarantee = nodes * 8 * 9 / 10 / kTeams;
  const auto queue = [&](const std::string& name, const std::string& parent, int teams) {
    return Cat("{name: ", name, parent.empty() ? "" : ", parent: ", parent,
               ", guarantee: {nvidia.com/gpu: ", teams * guarantee,
               "}, limit: {nvidia.com/gpu: ", 4 * teams * guarantee, "}}, ");
  };
  std::string queues;
  for (int team = 0; team < kTeams; ++team) {
    if (team % 90 == 0) queues += queue(Cat("department-", team / 90), "", 90);
    if (team % 10 == 0) queues += queue(Cat("group-", team / 10), Cat("department-", team / 90), 10);
    queues += queue(Cat("team-", team), Cat("group-", team / 10), 1);
  }
  return Cat("{name: Queues, args: {reclaim: {muster: ", reclaim, "}, queues: [", queues, "]}}");
}

std::string ProfileFor(int nodes, Backlog backlog) {
  if (backlog == Backlog::kInQueues) return RackProfile(QueuesEntry(nodes, "Never"));
  if (backlog == Backlog::kInQueuesThatReclaim) return RackProfile(QueuesEntry(nodes, "Guarantee"));
  return RackProfile(backlog == Backlog::kNoReservations ? "{name: GangScheduling, args: {reserveAfter: 0s}}"
                                                         : "");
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

FullCluster::FullCluster(int nodes, Backlog backlog) : world(ProfileFor(nodes, backlog)) {
  // The limits have dice of their own, so that all else is as without them.
  Dice limits(2);
  const auto with_limit = [&](Builder pod, int age) {
    if (backlog == Backlog::kWithLimits)
      pod.Annotations({{"muster.sched/time-limit", Cat(age + 600 + limits.Below(100'000), "s")}});
    return pod;
  };
  for (int i = 0; i < nodes; ++i) {
    const std::string node = Cat("n-", i);
    world.Put(GpuNode(i));
    world.Put(MakePod(Cat("agent-", i), {{"cpu", "100m"}}).On(node));
    const int age = dice_.Below(100'000);
    world.Put(with_limit(MakePod(Cat("run-", i), {{"cpu", "8"}, {"nvidia.com/gpu", "8"}}), age)
                  .Priority(100)
                  .Labels({{kQueueLabel, Cat("team-", i % kTeams)}})
                  .On(node)
                  .Spec(kRunsToCompletion)
                  .Status(Cat(R"({"startTime": )", TimeAgo(world, age), "}")));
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
        .Labels({{kQueueLabel, Cat("team-", gang * 7 % kTeams)}})
        .Spec(kRunsToCompletion)
        .Json(Cat(R"({"metadata": {"creationTimestamp": )", TimeAgo(world, 3600 + gangs - gang), "}}"))
        .Status(
            R"({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]})");
    if (const int request = dice_.Below(6); request < 4) {
      member.Annotations(
          {{request == 0 ? "muster.sched/preferred-topology" : "muster.sched/required-topology",
            request == 1 ? kBlockLabel : kRackLabel}});
    }
    world.PutMany(size, Cat("g", gang), with_limit(member, 0));
  }
}

void FullCluster::FreeANode() {
  // A job may have been reclaimed already.
  for (bool was_running = false; !was_running; busy_.pop_back()) {
    std::swap(busy_[dice_.Below(static_cast<int>(busy_.size()))], busy_.back());
    const std::string name = Cat("run-", busy_.back());
    was_running = world.server().store().Get<k8s::Pod>(kPods, "default", name) != nullptr;
    world.DeletePod(name);
  }
}

}  // namespace muster::test
