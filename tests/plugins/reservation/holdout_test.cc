#include "tests/plugins/reservation/planning.h"

namespace muster::test {
namespace {

Builder Preferring(const std::string& wait, int priority = 0) {
  Builder pod = BatchPod(8, priority).Annotations({{"muster.sched/preferred-topology", kRackKey}});
  if (!wait.empty()) pod.Annotations({{"muster.sched/preferred-topology-wait", wait}});
  return pod;
}

// Two racks of two nodes, of which n-1 and n-3 are free. The pod on n-0 ends within an hour.
struct SplitRacks : PlanningCluster {
  explicit SplitRacks(const std::string& profile = "") : PlanningCluster(4, profile) {
    Start("soon", Limited(BatchPod(8), "1h"), 0);
    Start("late", Limited(BatchPod(8), "100h"), 2);
  }
  Names Nodes() const { return {world.Pod("g-0").node, world.Pod("g-1").node}; }
};

TEST_CASE("A gang waits for the rack that it prefers if the plan shows one within its time") {
  SplitRacks cluster;
  cluster.SubmitGang("g", 2, Preferring("2h"));
  cluster.world.Run(10s);
  CHECK(cluster.world.Bound("g") == 0);
  CHECK_THAT(cluster.world.Pod("g-0").message,
             HasSubstring("It only prefers that topology, and waits for it until"));
  CHECK(cluster.PlanOf("g-0") == "1 3600 bound");

  cluster.world.Run(30min);
  cluster.world.DeletePod("soon");
  cluster.world.Run();
  CHECK(cluster.Nodes() == Names{"n-0", "n-1"});
}

TEST_CASE("A gang starts at once where no rack comes in time, or where it has not asked to wait") {
  SplitRacks cluster;
  cluster.SubmitGang("g", 2, Preferring(GENERATE("30m", "0s", "")));
  CHECK(cluster.Nodes() == Names{"n-1", "n-3"});
}

TEST_CASE("A gang that waits for a rack takes other nodes when that rack does not come") {
  SplitRacks cluster;
  cluster.SubmitGang("g", 2, Preferring("2h"));
  SECTION("in its time") { cluster.world.Run(2h + 5s); }
  SECTION("or at all") {
    cluster.world.DeleteNode("n-0");
    cluster.world.Run(1min);
  }
  CHECK(cluster.Nodes() == Names{"n-1", "n-3"});
}

TEST_CASE("A new leader keeps to the time that a gang was told") {
  SplitRacks cluster;
  cluster.SubmitGang("g", 2, Preferring("2h"));
  cluster.world.Run(30min);
  const std::string message = cluster.world.Pod("g-0").message;
  cluster.world.Restart();
  cluster.world.Run(10s);
  CHECK(cluster.world.Pod("g-0").message == message);
}

TEST_CASE("A gang evicts nobody for a rack that it only prefers") {
  SplitRacks cluster;
  cluster.SubmitGang("g", 2, Preferring("2h", 100));
  cluster.world.Run(30min);
  CHECK(cluster.world.Bound("g") == 0);
  CHECK(cluster.Evicted().empty());
}

TEST_CASE("A profile's wait holds for its default preference, up to half of the gang's own run") {
  SplitRacks cluster(Cat(
      "pluginConfig: [{name: TopologyPlacement, args: {preferredTopologyWait: 8h, defaultPreferredTopology: ",
      kRackKey, "}}]"));
  const auto [limit, bound] = GENERATE(table<std::string, int>({{"3h", 0}, {"90m", 2}}));
  cluster.SubmitGang("g", 2, Limited(BatchPod(8), limit));
  CHECK(cluster.world.Bound("g") == bound);
}

TEST_CASE("A wait for a preferred topology that cannot be read is named") {
  SplitRacks cluster;
  cluster.SubmitGang("g", 2, Preferring(GENERATE("2 hours", "-1h", "200h")));
  cluster.world.Run(10s);
  CHECK_THAT(cluster.world.Pod("g-0").message, HasSubstring("muster.sched/preferred-topology-wait is"));
}

}  // namespace
}  // namespace muster::test
