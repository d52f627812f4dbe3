#include "base/metrics.h"
#include "proto/kinds/kinds.h"
#include "tests/plugins/consolidation/moving_cluster.h"
#include "tests/plugins/dra/device_fixtures.h"

namespace muster::test {
namespace {

double Moves(const char* outcome) { return metrics::Read("muster_moves_total", {{"outcome", outcome}}); }

TEST_CASE("A job that has waited gets the node of the pods that are cheapest to move") {
  MovingCluster cluster(3);
  cluster.StartMovable({2, 5});
  cluster.Start(Movable(Replica("c", 1)), 2);
  cluster.Start(Movable(Replica("d", 1)), 2);
  cluster.world.Run(1h);
  const double started = Moves("started");
  cluster.world.Put(CreatedNow(GpuPod("job", 0, 8), cluster.world));
  cluster.world.Run(4min);
  CHECK(cluster.Evicted().empty());

  cluster.world.Run(90s);
  CHECK(cluster.Evicted() == Names{"a"});
  CHECK(cluster.world.Pod("job").nominated == "n-0");
  CHECK_THAT(cluster.world.Pod("job").message, HasSubstring("consolidation: waiting for 1 pod to move."));
  CHECK_THAT(cluster.world.Events("a").back(), HasSubstring("Moved: Evicted to make room for a waiting job"));

  cluster.FinishMove();
  CHECK(cluster.NodeOf("job") == "n-0");
  CHECK_FALSE(cluster.NodeOf("a-new").empty());
  CHECK(Moves("started") == started + 1);
}

TEST_CASE("No pod is moved unless each has somewhere to go") {
  MovingCluster cluster(3);
  cluster.StartMovable({5, 5, 5});
  cluster.AwaitJob();
  CHECK(cluster.world.Requests("eviction") == 0);
}

TEST_CASE("One pod may make room for another that moves") {
  MovingCluster cluster(3);
  cluster.Start(Movable(Replica("large", 5)), 0);
  cluster.Start(Movable(Replica("small", 2)), 1);
  cluster.Start(GpuPod("fixed-1", 0, 3), 1);
  cluster.Start(GpuPod("fixed-2", 0, 6), 2);
  cluster.AwaitJob();
  REQUIRE(cluster.Evicted() == Names{"large", "small"});
  cluster.FinishMove();
  CHECK(cluster.NodeOf("job") == "n-0");
  CHECK(cluster.NodeOf("large-new") == "n-1");
  CHECK(cluster.NodeOf("small-new") == "n-2");
}

TEST_CASE("Nobody takes the room of an evicted pod until all evictions are made") {
  const bool is_refused = GENERATE(false, true);
  MovingCluster cluster(3);
  cluster.Start(Movable(Replica("large", 5)), 0);
  cluster.Start(Movable(Replica("small", 2)), 1);
  cluster.Start(GpuPod("fixed-1", 0, 3), 1);
  cluster.Start(GpuPod("fixed-2", 0, 6), 2);
  int evictions = 0;
  cluster.world.Inject([&](const ApiRequest& request) {
    if (request.subresource != "eviction" || ++evictions != 4) return sim::Fault{};
    return sim::Fault{.delay = 1min,
                      .reply = is_refused ? std::optional(ApiReply{.code = 429}) : std::nullopt};
  });
  cluster.AwaitJob();
  REQUIRE(cluster.Evicted() == Names{"large"});
  cluster.FinishMove();
  CHECK(cluster.NodeOf("job").empty());

  cluster.world.Run(1min);
  cluster.FinishMove();
  CHECK(cluster.NodeOf("large-new") == (is_refused ? "n-0" : "n-1"));
  CHECK(cluster.NodeOf("job") == (is_refused ? "" : "n-0"));
}

TEST_CASE("A new leader keeps the job's room once the replacement runs") {
  MovingCluster cluster(2);
  cluster.StartMovable({1, 5});
  cluster.AwaitJob();
  cluster.Replace();
  cluster.world.Run(10s);
  cluster.world.Restart();
  cluster.world.Run();
  CHECK(cluster.world.Pod("job").nominated == "n-0");
  cluster.EndEvicted();
  CHECK(cluster.NodeOf("job") == "n-0");
}

TEST_CASE("A replacement that asks for other CPU still gets its room") {
  MovingCluster cluster(2);
  cluster.Start(Movable(Replica("a", 3)), 0);
  cluster.Start(GpuPod("fixed", 0, 5), 1);
  cluster.AwaitJob();
  cluster.world.Put(Replica("a-new", 3, "a")
                        .Spec(R"({"containers":[{"name":"proxy","resources":{"requests":{"cpu":"1"}}}]})"));
  cluster.world.Run();
  CHECK(cluster.NodeOf("a-new") == "n-1");
}

TEST_CASE("A hopeless job keeps no look-alike from its move") {
  MovingCluster cluster(2);
  cluster.StartMovable({1, 5});
  cluster.world.Put(
      CreatedNow(GpuPod("hopeless", 0, 8), cluster.world).Spec(Required("podAffinity", Term("none", kHost))));
  cluster.world.Run();
  cluster.AwaitJob();
  CHECK(cluster.world.Pod("job").nominated == "n-0");
}

TEST_CASE("A gang does not pass up the room that pods have moved for") {
  MovingCluster cluster(4);
  cluster.Start(Movable(Replica("a", 1)), 0);
  cluster.Start(GpuPod("fixed", 0, 7), 1);
  cluster.Start(GpuPod("soon", 0, 8).Annotations({{"muster.sched/time-limit", "1h"}}), 2);
  cluster.PutGang("job", 2,
                  GpuPod("", 0, 8).Annotations({{"muster.sched/preferred-topology", kRackKey},
                                                {"muster.sched/preferred-topology-wait", "2h"}}));
  cluster.AwaitMove();
  cluster.FinishMove();
  CHECK(cluster.world.Bound("job") == 2);
}

TEST_CASE("The room of the job and of the replacement is held, also across a change of leader") {
  const bool restarts = GENERATE(false, true);
  const bool has_gone = GENERATE(false, true);
  MovingCluster cluster(2);
  cluster.Start(Movable(Replica("a", 3)), 0);
  cluster.Start(GpuPod("fixed", 0, 5), 1);
  cluster.AwaitJob();
  REQUIRE(cluster.Evicted() == Names{"a"});
  if (has_gone) cluster.EndEvicted();
  if (restarts) cluster.world.Restart();
  cluster.world.Put(GpuPod("thief", 0, 3));
  cluster.world.Run(1min);
  CHECK(cluster.NodeOf("thief").empty());

  cluster.world.Put(CreatedNow(Movable(Replica("a-new", 3, "a")), cluster.world));
  cluster.EndEvicted();
  CHECK(cluster.NodeOf("a-new") == "n-1");
  CHECK(cluster.NodeOf("job") == "n-0");
  CHECK(cluster.NodeOf("thief").empty());
}

TEST_CASE("Room is not held for ever for a replacement that never comes") {
  MovingCluster cluster(2);
  cluster.Start(Movable(Replica("a", 3)), 0);
  cluster.Start(GpuPod("fixed", 0, 5), 1);
  cluster.AwaitJob();
  cluster.EndEvicted();
  cluster.world.Put(GpuPod("later", 0, 3));
  cluster.world.Run(10min);
  CHECK(cluster.NodeOf("later").empty());
  cluster.world.Run(2min);
  CHECK(cluster.NodeOf("later") == "n-1");
}

// Pods a and b are on n-0, and n-1 has room for both.
void StartTwoInTheWay(MovingCluster& cluster) {
  cluster.Start(Movable(Replica("a", 2)), 0);
  cluster.Start(Movable(Replica("b", 1)), 0);
  cluster.Start(GpuPod("fixed", 0, 5), 1);
}

TEST_CASE("A new leader makes the evictions that the old one has left") {
  MovingCluster cluster(2);
  StartTwoInTheWay(cluster);
  int evictions = 0;
  // Two dry runs and one eviction get through.
  cluster.world.Inject([&](const ApiRequest& request) {
    return request.subresource == "eviction" && ++evictions == 4 ? sim::Fault{.delay = 1h} : sim::Fault{};
  });
  cluster.AwaitJob();
  REQUIRE(cluster.Evicted().size() == 1);
  cluster.world.Restart();
  cluster.world.Run();
  CHECK(cluster.Evicted() == Names{"a", "b"});
  cluster.FinishMove();
  CHECK(cluster.NodeOf("job") == "n-0");
  CHECK(cluster.NodeOf("a-new") == "n-1");
  CHECK(cluster.NodeOf("b-new") == "n-1");
}

TEST_CASE("A refusal in the dry run evicts nothing, and frees all that was held") {
  MovingCluster cluster(2);
  StartTwoInTheWay(cluster);
  cluster.RefuseEviction("b", 429);
  const double refused = Moves("refused");
  cluster.AwaitJob();
  CHECK(cluster.Evicted().empty());
  CHECK(Moves("refused") == refused + 1);
  CHECK(cluster.world.Pod("job").nominated.empty());
  CHECK_THAT(cluster.world.Pod("job").message,
             HasSubstring("consolidation: a disruption budget has refused a move."));
  cluster.world.Put(GpuPod("later", 0, 3));
  cluster.world.Run();
  CHECK(cluster.NodeOf("later") == "n-1");
}

TEST_CASE("After a refusal halfway, the pod that was evicted gets its old room back") {
  MovingCluster cluster(2);
  StartTwoInTheWay(cluster);
  cluster.RefuseEviction("b", 429, true);
  cluster.AwaitJob();
  REQUIRE(cluster.Evicted() == Names{"a"});
  cluster.FinishMove();
  CHECK_FALSE(cluster.NodeOf("a-new").empty());
  CHECK(cluster.NodeOf("job").empty());
  CHECK(cluster.world.Pod("job").nominated.empty());
}

TEST_CASE("A move that a disruption budget would refuse is passed over for another") {
  MovingCluster cluster(2);
  cluster.Start(Movable(Replica("a", 1)).Labels({{"app", "web"}}), 0);
  cluster.Start(Movable(Replica("b", 2)), 1);
  cluster.Start(Movable(Replica("c", 2)), 1);
  cluster.world.Put(BudgetFor("web", R"({"disruptionsAllowed":0})"));
  cluster.AwaitJob();
  CHECK(cluster.Evicted() == Names{"b", "c"});
}

TEST_CASE("Nothing is evicted while the move cannot be stored") {
  MovingCluster cluster(2);
  StartTwoInTheWay(cluster);
  cluster.world.Inject([](const ApiRequest& request) {
    return request.type == &kLeases && request.verb != Verb::kGet ? sim::Fault{.reply = ApiReply{.code = 403}}
                                                                  : sim::Fault{};
  });
  cluster.AwaitJob();
  CHECK(cluster.Evicted().empty());
  CHECK(cluster.world.Pod("job").nominated.empty());
  CHECK_THAT(cluster.world.Pod("job").message, HasSubstring("Lease"));
}

TEST_CASE("A gang moves whole, and into one rack if it requires one") {
  const bool has_rack = GENERATE(true, false);
  MovingCluster cluster(6);
  const Builder member =
      Movable(Replica("", 4, "g")).Gang("g", 2).Annotations({{"muster.sched/required-topology", kRackKey}});
  cluster.Start(Builder(member).Named("g-0"), 0);
  cluster.Start(Builder(member).Named("g-1"), 1);
  cluster.Start(GpuPod("fixed-1", 0, 4), 1);
  // Four GPUs are free on n-2 and n-4, and with `has_rack` on n-5.
  for (const int node : {2, 3, 4, 5})
    cluster.Start(GpuPod(Cat("fixed-", node), 0, node % 2 == 0 || (has_rack && node == 5) ? 4 : 8), node);
  cluster.AwaitJob();
  if (!has_rack) {
    CHECK(cluster.Evicted().empty());
    return;
  }
  REQUIRE(cluster.Evicted() == Names{"g-0", "g-1"});
  cluster.FinishMove();
  CHECK(cluster.NodeOf("job") == "n-0");
  CHECK(Names{cluster.NodeOf("g-0-new"), cluster.NodeOf("g-1-new")} == Names{"n-4", "n-5"});
}

TEST_CASE("A gang with a member that has not agreed stays") {
  MovingCluster cluster(3);
  cluster.Start(Movable(Replica("g-0", 2, "g")).Gang("g", 2), 0);
  cluster.Start(Replica("g-1", 2, "g").Gang("g", 2), 1);
  cluster.Start(GpuPod("fixed", 0, 1), 2);
  cluster.AwaitJob();
  CHECK(cluster.Evicted().empty());
}

TEST_CASE("A gang that requires a rack starts once the pods in it have gone to scattered free nodes") {
  MovingCluster cluster(4);
  cluster.Start(Movable(Replica("a", 8)), 0);
  cluster.Start(GpuPod("fixed", 0, 8), 2);
  cluster.PutGang("job", 2, GpuPod("", 0, 8).Annotations({{"muster.sched/required-topology", kRackKey}}));
  cluster.AwaitMove();
  REQUIRE(cluster.Evicted() == Names{"a"});
  cluster.FinishMove();
  CHECK(Names{cluster.NodeOf("job-0"), cluster.NodeOf("job-1")} == Names{"n-0", "n-1"});
  CHECK(cluster.NodeOf("a-new") == "n-3");
}

TEST_CASE("No pod moves for a job behind a gang that is gathering such nodes") {
  const bool is_same_pool = GENERATE(true, false);
  MovingCluster cluster(2);
  cluster.StartMovable({1, 1});
  cluster.world.Put(MakeNode("pool-0", {{"nvidia.com/gpu", "8"}}).Labels({{"pool", "x"}}));
  cluster.world.Put(MakeNode("pool-1", {{"nvidia.com/gpu", "8"}}).Labels({{"pool", "x"}}));
  for (const char* node : {"pool-0", "pool-1"})
    cluster.world.Put(CreatedNow(GpuPod(node, 0, 8).On(node).Annotations({{"muster.sched/time-limit", "1h"}}),
                                 cluster.world));
  Builder member = CreatedNow(GpuPod("", 0, 8), cluster.world);
  if (!is_same_pool) member.Spec(R"({"nodeSelector":{"pool":"x"}})");
  cluster.PutGang("ahead", 2, member);
  cluster.world.Run(1min);
  cluster.AwaitJob();
  CHECK(cluster.Evicted().empty() == is_same_pool);
  if (is_same_pool)
    CHECK_THAT(cluster.world.Pod("job").message, HasSubstring("a gang ahead of it is gathering such nodes"));
}

TEST_CASE("A pod whose GPUs come by claim moves, and its replacement's devices are held") {
  DeviceWorld world({2, 2});
  world.server().DeletePodsGracefully();
  world.Put(Builder(kResourceClaimTemplates, "default", "t")
                .Spec(Cat(R"({"spec":{"devices":{"requests":[)", Exactly(1), "]}}}")));
  const auto from_template = [](const std::string& name) {
    return Movable(Replica(name, 0, "a"))
        .Json(Cat(R"({"metadata":{"uid":"uid-)", name, "\"}}"))
        .Spec(R"({"resourceClaims":[{"name":"gpu","resourceClaimTemplateName":"t"}]})")
        .Status(Cat(R"({"resourceClaimStatuses":[{"name":"gpu","resourceClaimName":")", name, "\"}]}"));
  };
  const auto owned = [](Builder claim, const std::string& pod) {
    return claim.Json(
        Cat(R"({"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Pod","controller":true,"name":")",
            pod, R"(","uid":"uid-)", pod, "\"}]}}"));
  };
  world.Put(owned(HeldClaim("a", "n-0", {"d0"}, "a"), "a"));
  world.Put(from_template("a").On("n-0"));
  world.Put(HeldClaim("fixed", "n-1", {"d0"}, "fixed"));
  world.Put(ClaimingPod("fixed", {"fixed"}).On("n-1"));
  world.PutUser("job", Exactly(2));
  world.Run(6min);
  REQUIRE(world.Pod("job").nominated == "n-0");

  world.PutUser("thief", Exactly(1));
  world.DeletePod("a");
  world.RunClaimController();
  world.Run(10s);
  CHECK(world.Pod("job").node == "n-0");
  CHECK(world.Pod("thief").node.empty());
  world.Put(owned(DeviceClaim("a-new", Exactly(1)), "a-new"));
  world.Put(CreatedNow(from_template("a-new"), world));
  world.Run(10s);
  CHECK(world.Devices("a-new") == "n-1/d1");
}

TEST_CASE("A moved pod rests, also under a new leader") {
  MovingCluster cluster(2, MoveArgs("rest: 30m"));
  cluster.Start(Movable(Replica("a", 2)), 0);
  cluster.Start(GpuPod("first", 0, 2), 1);
  cluster.AwaitJob();
  cluster.FinishMove();
  REQUIRE(cluster.NodeOf("a-new") == "n-1");
  cluster.world.Run(1min);
  cluster.world.Restart();
  cluster.world.DeletePod("job");
  cluster.world.DeletePod("first");
  cluster.Start(GpuPod("second", 0, 2), 0);
  cluster.AwaitJob();
  cluster.world.Run(20min);
  CHECK(cluster.Evicted().empty());
  cluster.world.Run(6min);
  CHECK(cluster.Evicted() == Names{"a-new"});
}

TEST_CASE("No more pods are moved in an hour than the args allow") {
  MovingCluster cluster(3, MoveArgs("maxPodsPerHour: 1"));
  cluster.StartMovable({1, 1});
  cluster.Start(GpuPod("fixed", 0, 1), 2);
  cluster.world.Put(GpuPod("other", 0, 8));
  cluster.AwaitJob();
  REQUIRE(cluster.Evicted().size() == 1);
  cluster.FinishMove();
  cluster.world.Run(55min);
  CHECK(cluster.Evicted().empty());
  cluster.world.Run(10min);
  CHECK(cluster.Evicted().size() == 1);
}

TEST_CASE("A scheduler that may delete no pod moves none") {
  SchedulerConfig config = *ProfileWith("");
  config.forbid_pod_deletion = true;
  World world(config);
  world.PutNodes(2, {{"nvidia.com/gpu", "8"}});
  world.Put(Movable(Replica("a", 1)).On("n-0"));
  world.Put(Movable(Replica("b", 1)).On("n-1"));
  world.Put(GpuPod("job", 0, 8));
  world.Run(1h);
  CHECK(world.Requests("eviction") == 0);
}

TEST_CASE("A job that is deleted while pods move leaves their replacements a place") {
  MovingCluster cluster(2);
  StartTwoInTheWay(cluster);
  cluster.AwaitJob();
  cluster.world.DeletePod("job");
  cluster.FinishMove();
  CHECK_FALSE(cluster.NodeOf("a-new").empty());
  CHECK_FALSE(cluster.NodeOf("b-new").empty());
  cluster.world.Put(GpuPod("later", 0, 8));
  cluster.world.Run();
  CHECK(cluster.NodeOf("later") == "n-0");
}

}  // namespace
}  // namespace muster::test
