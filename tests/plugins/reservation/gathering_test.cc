#include "tests/plugins/gang/jobs.h"
#include "tests/plugins/queues/shared_cluster.h"
#include "tests/plugins/reservation/planning.h"

namespace muster::test {
namespace {

// Returns the nodes that the pods PREFIX-0 and so on show as nominated.
Names NominatedNodesOf(const World& world, const std::string& prefix, int pods) {
  Names nodes;
  for (int i = 0; i < pods; ++i) {
    const Seen seen = world.Pod(Cat(prefix, "-", i));
    CHECK(seen.reason == "Unschedulable");
    if (!seen.nominated.empty()) CHECK(nodes.insert(seen.nominated).second);
  }
  return nodes;
}

}  // namespace

TEST_CASE("a gang gathers nodes as they arrive, and later pods do not take them") {
  const int busy = GENERATE(0, 1, 4);
  const bool restarts = GENERATE(false, true);
  CAPTURE(busy, restarts);
  PlanningCluster cluster(busy);
  for (int node = 0; node < busy; ++node) cluster.Start(Cat("busy-", node), BatchPod(8), node);
  cluster.SubmitGang("big", 3, BatchPod(8));
  cluster.Submit("later", BatchPod(1));
  for (int node = 10; node < 13; ++node) {
    cluster.world.Run(1min);
    CHECK(NominatedNodesOf(cluster.world, "big", 3).size() == static_cast<size_t>(node - 10));
    cluster.world.Put(CreatedNow(MakeNode(Cat("n-", node), {{"nvidia.com/gpu", "8"}}), cluster.world));
    if (restarts) cluster.world.Restart();
    cluster.world.Run();
  }
  CHECK(cluster.world.Bound("big") == 3);
  CHECK(cluster.world.Bound("later") == 0);
}

TEST_CASE("a gang that has been promised a start keeps that, and the nodes that come meanwhile") {
  PlanningCluster cluster(3);
  for (int node = 0; node < 3; ++node) cluster.Start(Cat("busy-", node), Limited(BatchPod(8), "1h"), node);
  cluster.SubmitGang("big", 3, BatchPod(8));
  cluster.world.Run(1min);
  cluster.PutNode(3);
  CHECK_FALSE(cluster.Admits(Limited(BatchPod(8), "10m")));
  CHECK(NominatedNodesOf(cluster.world, "big", 3) == Names{"n-3"});
  CHECK(cluster.PlanOf("big-0") == "1 3600 bound");
  cluster.world.Run(11min);
  CHECK(cluster.Admits(Limited(BatchPod(8), "10m")));
}

TEST_CASE("a gang gathers on a pool that was as large for an earlier one") {
  const Duration pause = GENERATE(Duration(1min), Duration(5h));
  PlanningCluster cluster(0);
  for (const std::string gang : {"first", "second"}) {
    cluster.SubmitGang(gang, 3, BatchPod(8));
    cluster.Submit("later", BatchPod(1));
    for (int node = 0; node < 3; ++node) {
      cluster.world.Run(1min);
      cluster.PutNode(node);
    }
    cluster.world.Run();
    REQUIRE(cluster.world.Bound(gang) == 3);
    cluster.world.DeletePod("later");
    for (int node = 0; node < 3; ++node) {
      cluster.world.DeletePod(Cat(gang, "-", node));
      cluster.world.DeleteNode(Cat("n-", node));
    }
    cluster.world.Run(pause);
  }
}

TEST_CASE("a gang gathers a node that becomes usable only after it has joined") {
  PlanningCluster cluster(0);
  cluster.SubmitGang("big", 2, BatchPod(8));
  cluster.Submit("later", BatchPod(1));
  cluster.world.Put(MakeNode("n-0", {{"cpu", "64"}}));
  cluster.world.Run(4min);
  cluster.PutNode(0);
  cluster.world.Run(9min);
  CHECK(cluster.world.Bound() == 0);
}

TEST_CASE("a gang lets go when no node has come for a while, and gathers again when one does") {
  PlanningCluster cluster(1);
  cluster.SubmitGang("big", 5, BatchPod(8));
  CHECK(cluster.Admits(BatchPod(8)));
  cluster.PutNode(1);
  cluster.world.Run(9min);
  CHECK_FALSE(cluster.Admits(BatchPod(1)));
  CHECK_THAT(cluster.world.Pod("big-4").message,
             HasSubstring("It gathers nodes as they arrive. Room is reserved for it on 2 node(s)."));
  cluster.world.Run(2min);
  CHECK(cluster.Admits(BatchPod(8)));
  CHECK(NominatedNodesOf(cluster.world, "big", 5).empty());
  cluster.PutNode(2);
  CHECK_FALSE(cluster.Admits(BatchPod(1)));
}

TEST_CASE("nodes that only replace others, or that a gang cannot use, keep no room idle") {
  PlanningCluster cluster(2);
  cluster.SubmitGang("big", 5, BatchPod(8));
  cluster.world.Run(1h);
  for (int node = 2; node < 8; ++node) {
    cluster.world.DeleteNode(Cat("n-", node - 2));
    cluster.world.Run(1min);
    cluster.PutNode(node);
    cluster.world.Put(MakeNode(Cat("cpu-", node), {{"cpu", "64"}}));
    cluster.world.Run(1min);
    CAPTURE(node);
    CHECK(cluster.Admits(BatchPod(8)));
  }
}

TEST_CASE("a gang that requires a rack gathers in the one that grows") {
  PlanningCluster cluster(2, QueuesProfile(""), 3);
  cluster.SubmitGang("big", 3, BatchPod(8).Annotations({{"muster.sched/required-topology", kRackKey}}));
  cluster.PutNode(3);
  cluster.world.Run();
  CHECK(NominatedNodesOf(cluster.world, "big", 3) == Names{"n-3"});
}

TEST_CASE("two gangs gather in their order, and both start") {
  PlanningCluster cluster(0);
  cluster.SubmitGang("first", 3, BatchPod(8));
  cluster.SubmitGang("second", 2, BatchPod(8));
  cluster.Submit("later", BatchPod(8));
  for (int node = 0; node < 5; ++node) {
    cluster.PutNode(node);
    cluster.world.Run(1min);
    CHECK(cluster.world.Bound() == (node < 2 ? 0 : node < 4 ? 3 : 5));
  }
  CHECK(cluster.world.Bound("later") == 0);
}

TEST_CASE("reserved room that is free shows on as many members, and holds no more for that") {
  PlanningCluster cluster(3);
  cluster.Start("a", Limited(BatchPod(8), "1h"), 0);
  cluster.Start("b", Limited(BatchPod(8), "2h"), 1);
  cluster.SubmitGang("big", 3, BatchPod(8));
  cluster.world.Run(5s);
  CHECK(NominatedNodesOf(cluster.world, "big", 3) == Names{"n-2"});
  if (GENERATE(false, true)) cluster.world.Restart();
  cluster.world.DeletePod("a");
  cluster.world.Run(5s);
  CHECK(NominatedNodesOf(cluster.world, "big", 3) == Names{"n-0", "n-2"});
  CHECK(cluster.PlanOf("big-0").ends_with("bound"));

  cluster.Submit("guest", Limited(BatchPod(8), "10m"));
  cluster.world.Run(5s);
  REQUIRE(cluster.world.Bound("guest") == 1);
  CHECK(NominatedNodesOf(cluster.world, "big", 3).size() == 1);
  cluster.world.DeletePod("big-2");
  cluster.world.Run(5s);
  CHECK(cluster.world.Pod("big-0").nominated + cluster.world.Pod("big-1").nominated == "");
}

TEST_CASE("reserved room shows on no pod beside Karpenter, which would then buy too few nodes") {
  PlanningCluster cluster(2);
  SECTION("by its NodePool") { cluster.world.Put(Builder(kKarpenterNodePools, "", "gpu")); }
  SECTION("by its node") { cluster.world.Put(MakeNode("k", {}).Labels({{"karpenter.sh/nodepool", "gpu"}})); }
  SECTION("by its API") { cluster.world.server().SetServed(kKarpenterNodePools, false, "forbidden"); }
  cluster.Start("a", Limited(BatchPod(8), "1h"), 0);
  cluster.SubmitGang("big", 2, BatchPod(8));
  cluster.world.Run(5s);
  CHECK_FALSE(cluster.Admits(BatchPod(8)));
  CHECK(NominatedNodesOf(cluster.world, "big", 2).empty());
}

}  // namespace muster::test
