// Preemption and reservation for gangs that have stages or subgroups, or that meet a reviewer or a rival.
#include "framework/plugin/advice_points.h"
#include "framework/plugin/host.h"
#include "framework/plugin/registration.h"
#include "proto/kinds/kinds.h"
#include "tests/plugins/gang/jobs.h"
#include "tests/plugins/preemption/gpu_cluster.h"

namespace muster::test {
namespace {

// Of a gang of three whose pods are made one after another.
Builder StagedMember(int index, int priority) {
  return Owned(GpuPod(Cat("staged-", index), priority, 8), "StatefulSet", "s")
      .Annotations({{"muster.sched/min-count", "3"}});
}

class GuardOfFirstNode final : public VictimReviewPlugin {
 public:
  explicit GuardOfFirstNode(PluginHost& host) : loop_(host.loop()) {}

  bool Reviews(const Pod& /*preemptor*/) const override { return true; }
  void Review(const Pod& /*preemptor*/, VictimsByNode candidates,
              std::function<void(absl::StatusOr<VictimsByNode>)> done) override {
    candidates.erase("n-0");
    loop_.Post([candidates = std::move(candidates), done = std::move(done)] { done(candidates); });
  }

 private:
  EventLoop& loop_;
};

}  // namespace

TEST_CASE("a staged gang gets and keeps the room of the pods that do not exist yet") {
  const bool preempts = GENERATE(true, false);
  CAPTURE(preempts);
  GpuCluster cluster(3, "pluginConfig: [{name: GangScheduling, args: {reserveAfter: 30s}}]");
  World& world = cluster.world;
  for (int node = 0; node < 3; ++node) world.Put(GpuPod(Cat("old-", node), 1, 8).On(Cat("n-", node)));
  const int priority = preempts ? 10 : 1;
  PutStatefulSet(world, "OrderedReady");
  world.Put(StagedMember(0, priority));
  world.Run(1min);
  CHECK(cluster.Evicted().size() == (preempts ? 3 : 0));
  world.Put(GpuPod("rival", 1, 8));
  for (int node = 0; node < 3; ++node) {
    CHECK(world.Bound("staged") == 0);
    world.DeletePod(Cat("old-", node));
    world.Run(20s);
  }
  for (int member = 1; member < 3; ++member) {
    CHECK(world.Bound("staged") == member);
    world.Put(StagedMember(member, priority));
    world.Run();
  }
  CHECK(world.Bound("staged") == 3);
  CHECK(world.Bound("rival") == 0);
  CHECK(cluster.Evicted().empty());
}

TEST_CASE("a staged gang that is outranked and gives up frees the room of its later members") {
  GpuCluster cluster(3);
  World& world = cluster.world;
  for (int node = 0; node < 3; ++node) world.Put(GpuPod(Cat("old-", node), 1, 8).On(Cat("n-", node)));
  PutStatefulSet(world, "OrderedReady");
  world.Put(StagedMember(0, 10));
  world.Run();
  const std::string node = world.Pod("staged-0").nominated;
  world.Put(GpuPod("boss", 20, 8).Spec(Cat(R"({"nodeSelector":{"kubernetes.io/hostname":")", node, "\"}}")));
  world.Run();
  cluster.EndEvicted();
  world.Put(GpuPod("small", 1, 1));
  world.Run(20s);
  CHECK(world.Pod("boss").node == node);
  CHECK(world.Bound("small") == 1);
}

TEST_CASE("a subgroup that its gang can spare goes whole, and alone") {
  const auto [min_groups, evicted] = GENERATE(table<int, size_t>({{2, 2}, {3, 6}}));
  GpuCluster cluster(6);
  cluster.world.Put(Builder(kVolcanoGroups, "default", "low")
                        .Spec(Cat(R"({"minMember":2,"subGroupPolicy":[{"name":"tp","subGroupSize":2,)",
                                  R"("matchLabelKeys":["part"],"minSubGroups":)", min_groups, "}]}")));
  for (int i = 0; i < 6; ++i) {
    cluster.world.Put(GpuPod(Cat("part", i % 3, "-", i), 1, 8)
                          .Annotations({{"scheduling.k8s.io/group-name", "low"}})
                          .Labels({{"part", Cat(i % 3)}})
                          .On(Cat("n-", i)));
  }
  cluster.world.Put(GpuPod("urgent", 10, 8));
  cluster.world.Run();
  const Names gone = cluster.Evicted();
  REQUIRE(gone.size() == evicted);
  if (evicted == 2) CHECK(gone.begin()->substr(0, 5) == gone.rbegin()->substr(0, 5));
}

TEST_CASE("a gang plans around the victims that a reviewer refuses") {
  const int size = GENERATE(2, 3);
  GpuCluster cluster(3, "", 2, {DescribePlugin<GuardOfFirstNode>("Guard")});
  for (int node = 0; node < 3; ++node)
    cluster.world.Put(GpuPod(Cat("low-", node), node, 8).On(Cat("n-", node)));
  cluster.PutGang("high", size, GpuPod("", 10, 8));
  cluster.world.Run(20s);
  CHECK(cluster.Evicted() == (size == 2 ? Names{"low-1", "low-2"} : Names{}));
  if (size == 3)
    CHECK_THAT(cluster.world.Pod("high-0").message, HasSubstring("an extender refused the victims."));
}

TEST_CASE("a higher gang takes the room that a lower one has cleared, and evicts no more than it lacks") {
  GpuCluster cluster(3);
  World& world = cluster.world;
  for (int node = 0; node < 3; ++node) world.Put(GpuPod(Cat("low-", node), node, 8).On(Cat("n-", node)));
  cluster.PutGang("high", 2, GpuPod("", 10, 8));
  world.Run();
  cluster.PutGang("top", 2, GpuPod("", 20, 8));
  world.Run(1min);
  CHECK(cluster.Evicted() == Names{"low-0", "low-1"});
  cluster.EndEvicted();
  world.Run(1min);
  CHECK(world.Bound("top") == 2);
  CHECK(cluster.Evicted().empty());
  CHECK(world.Pod("high-0").nominated.empty());
  CHECK(world.Pod("high-1").nominated.empty());
}

TEST_CASE("gangs that each need most of the cluster do not keep each other out") {
  GpuCluster cluster(
      4, "pluginConfig: [{name: GangScheduling, args: {reserveAfter: 1m, maxReservedPercent: 100}}]");
  World& world = cluster.world;
  for (int node = 0; node < 4; ++node) world.Put(GpuPod(Cat("old-", node), 0, 8).On(Cat("n-", node)));
  for (const char* name : {"first", "second"}) {
    cluster.PutGang(name, 3, GpuPod("", 0, 8));
    world.Run(2min);
  }
  for (int node = 0; node < 3; ++node) {
    world.DeletePod(Cat("old-", node));
    world.Run(1min);
  }
  CHECK(world.Bound("first") == 3);
  for (int member = 0; member < 3; ++member) world.DeletePod(Cat("first-", member));
  world.Run();
  CHECK(world.Bound("second") == 3);
}

}  // namespace muster::test
