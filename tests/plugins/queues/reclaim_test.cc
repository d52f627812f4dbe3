#include "base/metrics.h"
#include "proto/kinds/kinds.h"
#include "tests/plugins/queues/shared_cluster.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

constexpr const char* kTwoHalves =
    "queues: [{name: a, guarantee: {gpu: 16}}, {name: b, guarantee: {gpu: 16}}]";

Builder InOneRack(Builder pod) { return pod.Annotations({{"muster.sched/required-topology", kRackKey}}); }

// Returns the racks of the nodes that the pods are on.
std::set<int> RacksOf(SharedCluster& cluster, const Names& pods) {
  std::set<int> racks;
  for (const std::string& pod : pods)
    racks.insert(std::stoi(cluster.world.Pod(pod).node.substr(2)) / cluster.nodes_per_rack);
  return racks;
}

}  // namespace

TEST_CASE("a rack-bound gang takes back one rack of 1,024 GPUs, and no more") {
  std::string queues;
  for (const char* team : {"a", "b", "c", "d"})
    queues += Cat("{name: ", team, ", guarantee: {nvidia.com/gpu: 256}}, ");
  SharedCluster cluster(128, Cat("queues: [", queues, "]"), 16);
  // The three other teams' jobs alternate through every rack.
  for (int node = 0; node < 128; ++node)
    cluster.world.Put(PodOf(std::string(1, "bcd"[node % 3]), 8).Named(Cat("job-", node)).On(Cat("n-", node)));
  const double reclaimed = metrics::Read("muster_reclaimed_pods_total");
  cluster.SubmitGang(16, "train", InOneRack(PodOf("a", 8)));
  const Names evicted = cluster.Evicted();
  CHECK(evicted.size() == 16);
  CHECK(RacksOf(cluster, evicted).size() == 1);
  CHECK(metrics::Read("muster_reclaimed_pods_total") == reclaimed + 16);
  CHECK_THAT(cluster.world.Events(*evicted.begin()).back(),
             HasSubstring("reclaims room that this pod's queue has borrowed"));
  cluster.EndEvicted();
  CHECK(cluster.world.Bound("train") == 16);
  CHECK(cluster.Evicted().empty());
}

TEST_CASE("an idle guarantee is lent, and taken back whatever the priorities") {
  SharedCluster cluster(4, kTwoHalves);
  cluster.Submit(4, "b", PodOf("b", 8, 100));
  CHECK(cluster.world.Bound("b") == 4);
  cluster.Submit(4, "a", PodOf("a", 8, 0));
  CHECK(cluster.Settle().size() == 2);
  CHECK(cluster.evictions == 2);
  CHECK(cluster.world.Bound("a") == 2);
  CHECK(cluster.world.Bound("b") == 2);
}

TEST_CASE("nothing is reclaimed unless the whole job then starts") {
  SharedCluster cluster(4, kTwoHalves);
  cluster.Submit(4, "b", PodOf("b", 8));
  SECTION("it is larger than its guarantee") { cluster.SubmitGang(3, "train", PodOf("a", 8)); }
  SECTION("only one node suits it") {
    cluster.SubmitGang(2, "train",
                       PodOf("a", 8).Spec(R"({"nodeSelector":{"kubernetes.io/hostname":"n-0"}})"));
  }
  SECTION("it never preempts") {
    cluster.SubmitGang(2, "train", PodOf("a", 8).Spec(R"({"preemptionPolicy":"Never"})"));
  }
  CHECK(cluster.Settle().empty());
}

TEST_CASE("a rack is not emptied if that takes a queue below its guarantee") {
  SharedCluster cluster(4,
                        "queues: [{name: a, guarantee: {gpu: 16}}, {name: b, guarantee: {gpu: 8}}, {name: c, "
                        "guarantee: {gpu: 8}}]");
  // Each rack has two jobs of one queue, which may lose only one.
  for (int node = 0; node < 4; ++node)
    cluster.world.Put(PodOf(node < 2 ? "b" : "c", 8).Named(Cat("job-", node)).On(Cat("n-", node)));
  cluster.SubmitGang(2, "train", InOneRack(PodOf("a", 8)));
  CHECK(cluster.Evicted().empty());
  CHECK_THAT(cluster.world.Pod("train-0").message,
             HasSubstring("its queue may take back borrowed room, but"));
  cluster.SubmitGang(2, "loose", PodOf("a", 8));
  CHECK(RacksOf(cluster, cluster.Evicted()) == std::set{0, 1});
}

TEST_CASE("a job that is larger than what its queue borrows stays, unless the queue's floor allows it") {
  const auto [floor, evicted] = GENERATE(table<std::string, size_t>({{"", 0}, {", floor: {gpu: 0}", 4}}));
  SharedCluster cluster(
      4, Cat("queues: [{name: a, guarantee: {gpu: 16}}, {name: b, guarantee: {gpu: 16}", floor, "}]"));
  cluster.SubmitGang(4, "big", PodOf("b", 8));
  cluster.Submit(1, "a", PodOf("a", 8));
  CHECK(cluster.Settle().size() == evicted);
  CHECK(cluster.evictions == static_cast<int>(evicted));
  CHECK(cluster.world.Bound("a") == (evicted > 0 ? 1 : 0));
}

TEST_CASE("an elastic gang gives up the members above its minimum") {
  SharedCluster cluster(4, kTwoHalves);
  cluster.Submit(4, "elastic", PodOf("b", 8).Gang("elastic", 2));
  cluster.SubmitGang(2, "train", PodOf("a", 8));
  CHECK(cluster.Settle().size() == 2);
  CHECK(cluster.world.Bound("train") == 2);
  CHECK(cluster.world.Bound("elastic") == 2);
}

TEST_CASE("only the members that the guarantee covers reclaim") {
  SharedCluster cluster(4, "queues: [{name: a, guarantee: {gpu: 16}}, {name: b}]");
  cluster.Submit(4, "b", PodOf("b", 8));
  cluster.Submit(4, "elastic", PodOf("a", 8).Gang("elastic", 1));
  CHECK(cluster.Settle().size() == 2);
  CHECK(cluster.world.Bound("elastic") == 2);
}

TEST_CASE("reclaim stops at the guarantees, and not at equal parts") {
  SharedCluster cluster(
      2,
      "queues: [{name: p, limit: {gpu: 12}}, {name: a, parent: p, guarantee: {gpu: 5}, limit: {gpu: 10}},"
      " {name: b, parent: p, guarantee: {gpu: 5}, limit: {gpu: 10}}]");
  cluster.Submit(10, "a", PodOf("a", 1));
  cluster.Submit(10, "b", PodOf("b", 1));
  cluster.Settle();
  CHECK(cluster.world.Bound("a") == 7);
  CHECK(cluster.world.Bound("b") == 5);
  CHECK(cluster.evictions == 3);
}

TEST_CASE("a department's guarantee serves its teams, and shields them from other departments") {
  SharedCluster cluster(
      4,
      "queues: [{name: x, guarantee: {gpu: 16}}, {name: x1, parent: x}, {name: x2, parent: x},"
      " {name: z, guarantee: {gpu: 16}}, {name: y1, parent: z}]");
  cluster.Submit(4, "y1", PodOf("y1", 8));
  cluster.Submit(4, "x1", PodOf("x1", 8));
  cluster.Submit(1, "x2", PodOf("x2", 8));
  cluster.Settle();
  CHECK(cluster.world.Bound("x") == 2);
  CHECK(cluster.world.Bound("y1") == 2);
  CHECK(cluster.evictions == 2);
}

TEST_CASE("the lowest priority of the borrowing queue goes first") {
  SharedCluster cluster(4, kTwoHalves);
  cluster.Submit(3, "dear", PodOf("b", 8, 50));
  cluster.Submit(1, "cheap", PodOf("b", 8, 1));
  cluster.Submit(1, "a", PodOf("a", 8));
  CHECK(cluster.Evicted() == Names{"cheap-0"});
}

TEST_CASE("small victims make room for a large pod, and a large one for a small pod") {
  const auto [victim, wanted, evictions] = GENERATE(table<int, int, size_t>({{1, 8, 8}, {8, 1, 1}}));
  SharedCluster cluster(4, kTwoHalves);
  cluster.Submit(32 / victim, "b", PodOf("b", victim));
  cluster.Submit(1, "a", PodOf("a", wanted));
  CHECK(cluster.Settle().size() == evictions);
  CHECK(cluster.world.Bound("a") == 1);
}

TEST_CASE("a guarantee of GPUs alone reclaims for pods that also ask for CPU") {
  SharedCluster cluster(4, kTwoHalves);
  const auto pod = [](const char* queue) {
    return MakePod("", {{"nvidia.com/gpu", "8"}, {"cpu", "60"}}).Labels({{"muster.sched/queue", queue}});
  };
  cluster.Submit(4, "b", pod("b"));
  cluster.Submit(2, "a", pod("a"));
  cluster.Settle();
  CHECK(cluster.world.Bound("a") == 2);
}

TEST_CASE("reclaim waits for a job's minimum runtime, and no longer") {
  SharedCluster cluster(2, GENERATE("minRuntime: 10m, queues: [{name: a, guarantee: {gpu: 16}}, {name: b}]",
                                    "queues: [{name: a, guarantee: {gpu: 16}}, {name: b, minRuntime: 10m}]"));
  cluster.SubmitGang(2, "b", PodOf("b", 8));
  cluster.SubmitGang(2, "train", PodOf("a", 8));
  cluster.world.Run(9min);
  CHECK(cluster.Evicted().empty());
  CHECK_THAT(cluster.world.Pod("train-0").message, HasSubstring("have not reached their minimum runtime"));
  cluster.world.Run(62s);
  CHECK(cluster.Evicted().size() == 2);
}

TEST_CASE("a job that only a floor keeps from reclaiming is told so") {
  SharedCluster cluster(4, kTwoHalves);
  cluster.SubmitGang(4, "b", PodOf("b", 8));
  cluster.Submit(1, "a", PodOf("a", 8));
  CHECK(cluster.Settle().empty());
  CHECK_THAT(cluster.world.Pod("a-0").message, HasSubstring("would take their queues below their floors"));
}

TEST_CASE("a large borrower goes where a small one would use up what its queue can give") {
  SharedCluster cluster(4,
                        "queues: [{name: top, limit: {gpu: 12}}, {name: a, parent: top, guarantee: {gpu: "
                        "8}}, {name: b, parent: top, guarantee: {gpu: 4}}]");
  cluster.Submit(1, "small", PodOf("b", 4));
  cluster.Submit(1, "large", PodOf("b", 8));
  cluster.Submit(1, "a", PodOf("a", 8));
  CHECK(cluster.Settle() == Names{"large-0"});
  CHECK(cluster.world.Bound("a") == 1);
}

TEST_CASE("reclaim spares the pods whose disruption budget is spent") {
  SharedCluster cluster(4, kTwoHalves);
  cluster.world.Put(BudgetFor("served"));
  cluster.Submit(3, "served", PodOf("b", 8).Labels({{"app", "served"}}));
  cluster.Submit(1, "batch", PodOf("b", 8, 50));
  cluster.Submit(1, "a", PodOf("a", 8));
  CHECK(cluster.Evicted() == Names{"batch-0"});
}

TEST_CASE("pods in no queue, other schedulers' and Kueue's are not reclaimed") {
  SharedCluster cluster(1, "queues: [{name: a, guarantee: {gpu: 8}}, {name: b}]");
  cluster.world.Put(AdmittedWorkloadOf("job", 1));
  SECTION("in no queue") { cluster.world.Put(PodOf("", 8).Named("p").On("n-0")); }
  SECTION("another scheduler's") {
    cluster.world.Put(PodOf("b", 8).Named("p").On("n-0").Spec(R"({"schedulerName":"other"})"));
  }
  SECTION("Kueue's") { cluster.world.Put(OfKueueJob(PodOf("b", 8), "job").Named("p").On("n-0")); }
  cluster.Submit(1, "a", PodOf("a", 8));
  cluster.world.Run(1min);
  CHECK(cluster.Evicted().empty());
}

TEST_CASE("a job that waits reclaims once its queue is back within its guarantee") {
  SharedCluster cluster(4, kTwoHalves);
  cluster.Submit(1, "first", PodOf("a", 4));
  cluster.Submit(3, "b", PodOf("b", 8));
  cluster.SubmitGang(2, "train", PodOf("a", 8));
  CHECK(cluster.Settle().empty());
  cluster.Finish("first-0");
  CHECK(cluster.Settle().size() == 1);
  CHECK(cluster.world.Bound("train") == 2);
}

TEST_CASE("a new leader finishes a reclaim, and evicts nobody else") {
  SharedCluster cluster(4, kTwoHalves);
  cluster.Submit(4, "b", PodOf("b", 8));
  cluster.SubmitGang(2, "train", PodOf("a", 8));
  const Names evicted = cluster.Evicted();
  cluster.world.Restart();
  cluster.world.Run(20s);
  CHECK(cluster.Settle() == evicted);
  CHECK(cluster.world.Bound("train") == 2);
}

TEST_CASE("guarantees scale with a cluster that has shrunk, and that alone evicts nobody") {
  SharedCluster cluster(8, "queues: [{name: a, guarantee: {gpu: 48}}, {name: b, guarantee: {gpu: 16}}]");
  for (int node = 4; node < 8; ++node) cluster.world.DeleteNode(Cat("n-", node));
  cluster.Submit(4, "b", PodOf("b", 8));
  CHECK(cluster.Settle().empty());
  CHECK(QueueMetric("guaranteed", "a") == 24);
  CHECK(QueueMetric("guaranteed", "b") == 8);
  cluster.Submit(6, "a", PodOf("a", 8));
  cluster.Settle();
  CHECK(cluster.world.Bound("a") == 3);
  CHECK(cluster.world.Bound("b") == 1);
}

TEST_CASE("with FairShare, reclaim goes on to equal parts") {
  SharedCluster cluster(4, "reclaim: {muster: FairShare}, queues: [{name: a}, {name: b}]");
  cluster.Submit(4, "b", PodOf("b", 8));
  cluster.Submit(4, "a", PodOf("a", 8));
  cluster.Settle();
  cluster.world.Run(100h);
  cluster.Settle();
  CHECK(cluster.world.Bound("a") == 2);
  CHECK(cluster.evictions == 2);
}

}  // namespace muster::test
