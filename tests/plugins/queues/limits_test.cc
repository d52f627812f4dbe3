#include "proto/kinds/kinds.h"
#include "tests/plugins/queues/shared_cluster.h"
#include "tests/support/catch.h"

namespace muster::test {

TEST_CASE("a queue stops at its limit, says so, and goes on when it uses less") {
  SharedCluster cluster(20, "queues: [{name: a, limit: {nvidia.com/gpu: 64}}]");
  cluster.Submit(20, "a", PodOf("a", 8));
  CHECK(cluster.world.Bound() == 8);
  CHECK(cluster.world.Pod("a-9").reason == "WaitingForQuota");
  CHECK_THAT(cluster.world.Pod("a-9").message,
             HasSubstring(R"(it needs 8 nvidia.com/gpu, but queue "a" uses 64 of its limit of 64)"));
  cluster.Finish("a-0");
  cluster.world.Run();
  CHECK(cluster.world.Bound() == 8);
  CHECK(QueueMetric("allocated", "a", "nvidia.com/gpu") == 64);
  CHECK(QueueMetric("waiting", "a", "nvidia.com/gpu") == 88);
  CHECK(QueueMetric("limit", "a", "nvidia.com/gpu") == 64);
}

TEST_CASE("a gang that passes its limit binds no member, and keeps no room from others") {
  SharedCluster cluster(6, "queues: [{name: a, limit: {gpu: 40}}, {name: b}]");
  cluster.Submit(2, "first", PodOf("a", 8));
  cluster.SubmitGang(4, "train", PodOf("a", 8, 0));
  cluster.world.Run(1h);
  CHECK(cluster.world.Bound("train") == 0);
  CHECK(cluster.world.Pod("train-0").reason == "WaitingForQuota");
  CHECK_THAT(cluster.world.Pod("train-0").message,
             HasSubstring(R"(needs 32 gpu, but queue "a" uses 16 of its limit of 40)"));
  CHECK(QueueMetric("held", "a") == 0);
  // After a long wait it keeps its quota from its own queue's small jobs, and still no nodes from other
  // queues.
  cluster.world.Run(GENERATE(0h, 2h));
  cluster.Submit(4, "other", PodOf("b", 8));
  CHECK(cluster.world.Bound("other") == 4);
}

TEST_CASE("an elastic gang starts with the members that its limit allows") {
  SharedCluster cluster(6, "queues: [{name: a, limit: {gpu: 24}}]");
  cluster.Submit(5, "train", PodOf("a", 8).Gang("train", 2));
  cluster.world.Run(20s);
  CHECK(cluster.world.Bound() == 3);
  CHECK(cluster.world.Pod("train-4").reason == "WaitingForQuota");
}

TEST_CASE("a job that is larger than its limit is told so") {
  SharedCluster cluster(4, "queues: [{name: a, limit: {gpu: 16}}]");
  cluster.SubmitGang(3, "train", PodOf("a", 8));
  CHECK_THAT(cluster.world.Pod("train-0").message,
             HasSubstring(R"(needs 24 gpu, which is more than the limit of queue "a", 16)"));
}

TEST_CASE("a parent's limit binds its children together") {
  SharedCluster cluster(
      8, "queues: [{name: dept, limit: {gpu: 24}}, {name: a, parent: dept}, {name: b, parent: dept}]");
  cluster.Submit(2, "a", PodOf("a", 8));
  cluster.Submit(2, "b", PodOf("b", 8));
  CHECK(cluster.world.Bound() == 3);
  CHECK_THAT(cluster.world.Pod("b-1").message, HasSubstring(R"(queue "dept" uses 24 of its limit of 24)"));
  cluster.Finish("a-0");
  cluster.world.Run();
  CHECK(cluster.world.Bound("b") == 2);
}

TEST_CASE("a limit can be on any resource") {
  const auto [resource, limit, request] = GENERATE(table<std::string, std::string, std::string>(
      {{"cpu", "2500m", "1"}, {"memory", "5Gi", "2Gi"}, {"example.com/fpga", "2", "1"}, {"pods", "2", "0"}}));
  World world(
      QueuesProfile(Cat("queues: [{name: a, namespaces: [default], limit: {", resource, ": ", limit, "}}]")));
  world.PutNodes(1, {{"cpu", "64"}, {"memory", "64Gi"}, {"example.com/fpga", "8"}});
  world.PutMany(4, "p", resource == "pods" ? MakePod("") : MakePod("", {{resource, request}}));
  world.Run();
  CHECK(world.Bound() == 2);
}

TEST_CASE("room that is reserved counts against its queue") {
  SharedCluster cluster(4, "queues: [{name: a, limit: {gpu: 24}}, {name: b}]");
  cluster.Submit(3, "b", PodOf("b", 8));
  cluster.SubmitGang(3, "train", PodOf("a", 8));
  cluster.world.Run(6min);
  CHECK(QueueMetric("held", "a") == 24);
  // It would fit beside the reservation, but not under the limit.
  cluster.PutNode(4);
  cluster.Submit(1, "late", PodOf("a", 8));
  CHECK(cluster.world.Bound("late") == 0);
  CHECK_THAT(cluster.world.Pod("late-0").message, HasSubstring("holds 24 of its limit of 24"));
  cluster.Finish("b-0");
  cluster.world.Run(20s);
  CHECK(cluster.world.Bound("train") == 3);
}

TEST_CASE("a reservation uses up its queue's guarantee only if that could cover it") {
  const int guarantee = GENERATE(16, 24);
  SharedCluster cluster(4, Cat("queues: [{name: a, guarantee: {gpu: ", guarantee, "}}, {name: b}]"));
  cluster.Submit(1, "first", PodOf("a", 8));
  cluster.Submit(3, "b", PodOf("b", 8));
  cluster.SubmitGang(3, "train", PodOf("a", 8));
  cluster.world.Run(6min);
  REQUIRE(QueueMetric("held", "a") == 24);
  cluster.Submit(1, "late", PodOf("a", 8));
  cluster.Settle();
  CHECK(cluster.world.Bound("late") == (guarantee == 16 ? 1 : 0));
}

TEST_CASE("a higher priority preempts its own queue to get under the limit, and no other") {
  SharedCluster cluster(6, "queues: [{name: a, limit: {gpu: 16}}, {name: b}]");
  cluster.Submit(2, "low", PodOf("a", 8, 1));
  cluster.Submit(2, "b", PodOf("b", 8, 0));
  if (GENERATE(false, true)) {
    cluster.SubmitGang(1, "high", PodOf("a", 8, 10));
  } else {
    cluster.Submit(1, "high", PodOf("a", 8, 10));
  }
  CHECK(cluster.world.Bound("high") == 0);
  const Names evicted = cluster.Settle();
  REQUIRE(evicted.size() == 1);
  CHECK(evicted.begin()->starts_with("low"));
  CHECK(cluster.world.Bound("high") == 1);
  CHECK(cluster.world.Bound("low") == 1);
}

TEST_CASE("a priority does not count against another queue") {
  SharedCluster cluster(2, "queues: [{name: a}, {name: b}]");
  cluster.Submit(2, "b", PodOf("b", 8, 0));
  cluster.SubmitGang(2, "urgent", PodOf(GENERATE("a", ""), 8, 1000));
  CHECK(cluster.Settle().empty());
  CHECK_THAT(cluster.world.Pod("urgent-0").message,
             HasSubstring("priority does not count against other queues"));
}

TEST_CASE("a pod's queue is the one that it names, or else that of its namespace") {
  SharedCluster cluster(
      8,
      R"(queues: [{name: a, namespaces: [ml]}, {name: b, namespaces: [ml, web]}, {name: rest, namespaces: ["*"]}])");
  cluster.Submit(1, "home", PodOf("", 1).Namespace("ml"));
  cluster.Submit(1, "named", PodOf("b", 2).Namespace("ml"));
  cluster.Submit(1, "annotated", PodOf("", 4).Namespace("ml").Annotations({{"muster.sched/queue", "b"}}));
  cluster.Submit(1, "stray", PodOf("", 8).Namespace("elsewhere"));
  CHECK(QueueMetric("allocated", "a") == 1);
  CHECK(QueueMetric("allocated", "b") == 6);
  CHECK(QueueMetric("allocated", "rest") == 8);
}

TEST_CASE("a pod that names a queue it cannot use waits with that cause") {
  const auto [queue, cause] = GENERATE(table<std::string, std::string>(
      {{"reserch", R"(queue "reserch" does not exist; did you mean "research"?)"},
       {"private", R"(namespace "default" may not use queue "private")"},
       {"dept", R"(queue "dept" has queues below it)"}}));
  SharedCluster cluster(
      1, "queues: [{name: dept}, {name: research, parent: dept}, {name: private, namespaces: [ml]}]");
  cluster.Submit(1, "p", PodOf(queue, 1));
  CHECK(cluster.world.Bound() == 0);
  CHECK(cluster.world.Pod("p-0").reason == "WaitingForQuota");
  CHECK_THAT(cluster.world.Pod("p-0").message, HasSubstring(cause));
  cluster.world.PatchPod("p-0", R"({"metadata":{"labels":{"muster.sched/queue":"research"}}})");
  cluster.world.Run();
  CHECK(cluster.world.Bound() == 1);
}

TEST_CASE("a gang's members must be in one queue") {
  SharedCluster cluster(2, "queues: [{name: a}, {name: b}]");
  cluster.Submit(1, "x", PodOf("a", 8).Gang("g", 2));
  cluster.Submit(1, "y", PodOf("b", 8).Gang("g", 2));
  CHECK(cluster.world.Bound() == 0);
  CHECK_THAT(cluster.world.Pod("x-0").message, HasSubstring("its members must be in one queue"));
}

TEST_CASE("a running pod cannot leave its namespace's quota by its label") {
  SharedCluster cluster(
      4, "queues: [{name: a, namespaces: [default], limit: {gpu: 8}}, {name: b, namespaces: [ml]}]");
  cluster.Submit(2, "p", PodOf("a", 8));
  cluster.world.PatchPod("p-0", Cat(R"({"metadata":{"labels":{"muster.sched/queue":)",
                                    GENERATE("null", R"("b")", R"("none")"), "}}}"));
  cluster.world.Run(1min);
  CHECK(cluster.world.Bound() == 1);
}

TEST_CASE("without queues, the label means nothing") {
  GpuCluster cluster(1);
  cluster.world.Put(PodOf("a", 8).Named("p"));
  cluster.world.Run(1min);
  CHECK(cluster.world.Bound() == 1);
  CHECK(cluster.world.server().store().List(kLeases).empty());
}

TEST_CASE("another scheduler's pods count against their namespace's queue") {
  SharedCluster cluster(4, "queues: [{name: a, namespaces: [default], limit: {gpu: 16}}]");
  cluster.world.Put(MakePod("")
                        .Named("theirs")
                        .Json(R"({"spec":{"schedulerName":"default-scheduler",
      "containers":[{"resources":{"requests":{"nvidia.com/gpu":"8"}}}]}})")
                        .On("n-0"));
  cluster.Submit(2, "p", PodOf("a", 8));
  CHECK(cluster.world.Bound("p") == 1);
}

TEST_CASE("a job that Kueue has admitted is under Kueue's quota alone") {
  SharedCluster cluster(4, "queues: [{name: a, namespaces: [default], limit: {gpu: 8}}]");
  cluster.world.Put(AdmittedWorkloadOf("job", 2));
  cluster.Submit(2, "admitted", OfKueueJob(PodOf("", 8), "job"));
  cluster.Submit(2, "own", PodOf("", 8));
  CHECK(cluster.world.Bound("admitted") == 2);
  CHECK(cluster.world.Bound("own") == 1);
}

}  // namespace muster::test
