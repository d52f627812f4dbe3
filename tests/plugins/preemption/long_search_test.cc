// A large gang's search for victims pauses, and other pods are decided meanwhile.
#include "proto/kinds/kinds.h"
#include "tests/plugins/preemption/gpu_cluster.h"

namespace muster::test {
namespace {

// 8 nodes with a pod of 4 GPUs on each. The gang needs 6 whole nodes, and its search has begun.
struct PausedSearch : GpuCluster {
  PausedSearch() : GpuCluster(8) {
    world.Restart({.steps_per_slice = 1});
    for (int node = 0; node < 8; ++node) world.Put(GpuPod(Cat("low-", node), 1, 4).On(Cat("n-", node)));
    world.Run();
    world.scheduler().OnDecision(
        [this](const auto& unit, const auto&, const auto&) { gang_decided = gang_decided || unit.gang; });
    PutGang("g", 6, MakePod("", {{"nvidia.com/gpu", "8"}, {"cpu", "60"}}).Priority(10));
    for (int step = 0; step < 10; ++step) REQUIRE(world.Step());
    REQUIRE_FALSE(gang_decided);
  }

  bool gang_decided = false;
};

}  // namespace

TEST_CASE("a small pod is bound while a gang looks for victims") {
  PausedSearch cluster;
  cluster.world.Put(MakePod("small", {{"cpu", "1"}}));
  while (cluster.world.Pod("small").node.empty()) REQUIRE(cluster.world.Step());
  CHECK_FALSE(cluster.gang_decided);
  cluster.world.Run();
  CHECK(cluster.Evicted().size() == 6);
  cluster.EndEvicted();
  CHECK(cluster.world.Bound("g-") == 6);
}

TEST_CASE("pods behind a paused gang take no accelerators before it has decided") {
  PausedSearch cluster;
  cluster.world.PutMany(8, "rival", GpuPod("", 10, 4).Spec(R"({"preemptionPolicy":"Never"})"));
  cluster.world.Run();
  cluster.EndEvicted();
  CHECK(cluster.world.Bound("g-") == 6);
  CHECK(cluster.world.Bound("rival-") == 2);
}

TEST_CASE("a paused search evicts nobody for room that has been taken meanwhile") {
  PausedSearch cluster;
  const int taken = GENERATE(2, 3);
  for (int node = 0; node < taken; ++node)
    cluster.world.Put(MakePod(Cat("high-", node), {{"cpu", "10"}}).Priority(20).On(Cat("n-", 2 * node)));
  cluster.world.Run();
  CHECK(cluster.Evicted() ==
        (taken == 3 ? Names() : Names{"low-1", "low-3", "low-4", "low-5", "low-6", "low-7"}));
}

TEST_CASE("a paused search survives what happens meanwhile") {
  PausedSearch cluster;
  World& world = cluster.world;
  SECTION("the gang is deleted") {
    for (int member = GENERATE(0, 5); member < 6; ++member) world.DeletePod(Cat("g-", member));
    world.Put(MakeNode("new", {{"example.com/new", "1"}}));
    world.Put(MakePod("next", {{"example.com/new", "1"}}));
    world.Run();
    CHECK(cluster.Evicted().empty());
    CHECK(world.Pod("next").node == "new");
  }
  SECTION("the victims end by themselves") {
    for (int node = 0; node < 8; ++node) world.DeletePod(Cat("low-", node));
    world.Run();
    CHECK(world.Bound("g-") == 6);
  }
  SECTION("nodes are cordoned") {
    for (int node = 0; node < 3; ++node) cluster.PutNode(node, R"({"unschedulable":true})");
    world.Run();
    CHECK(cluster.Evicted().empty());
  }
  SECTION("room comes free elsewhere") {
    const int first = GENERATE(0, 2);
    for (int node = first; node < first + 6; ++node) world.DeletePod(Cat("low-", node));
    world.Run();
    CHECK(world.Bound("g-") == 6);
    CHECK(cluster.Evicted().empty());
  }
  SECTION("the victims are given quota") {
    for (int node = 0; node < 3; ++node) {
      world.Put(AdmittedWorkloadOf(Cat("job-", node), 1));
      world.Put(OfKueueJob(GpuPod(Cat("low-", node), 1, 4), Cat("job-", node)).On(Cat("n-", node)));
    }
    world.Run();
    CHECK(cluster.Evicted().empty());
  }
  SECTION("the node of a small pod is cordoned") {
    cluster.PutNode(0, R"({"unschedulable":true})");
    world.Put(MakePod("small").Spec(R"({"nodeSelector":{"kubernetes.io/hostname":"n-0"}})"));
    world.Run();
    CHECK(world.Pod("small").node.empty());
  }
  SECTION("the scheduler restarts") {
    world.Restart();
    world.Run();
    CHECK(cluster.Evicted().size() == 6);
  }
}

TEST_CASE("a preemption of 32 pods that end one by one writes three events for each") {
  GpuCluster cluster(32);
  for (int node = 0; node < 32; ++node)
    cluster.world.Put(GpuPod(Cat("low-", node), 1, 8).On(Cat("n-", node)));
  cluster.PutGang("g", 32, GpuPod("", 10, 8));
  cluster.world.Run();
  for (int node = 0; node < 32; ++node) {
    cluster.world.DeletePod(Cat("low-", node));
    cluster.world.Run(500ms);
  }
  CHECK(cluster.world.Bound("g-") == 32);
  CHECK(cluster.world.server().store().List(kEvents).size() == 96);
  CHECK(cluster.world.Requests("status") <= 128);
}

}  // namespace muster::test
