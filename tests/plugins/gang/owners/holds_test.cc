#include "proto/kinds/kinds.h"
#include "tests/plugins/gang/jobs.h"

namespace muster::test {
namespace {

Builder OrderedPod(int index) { return StatefulPod(index).Annotations({{"muster.sched/min-count", "3"}}); }

void StartOrderedSet(World& world, int hosts = 3) {
  PutHosts(world, hosts);
  PutStatefulSet(world, "OrderedReady");
  world.Put(OrderedPod(0));
  world.Run();
}

}  // namespace

TEST_CASE("the first pod of an ordered StatefulSet binds only if all would, and their room is held") {
  World world;
  StartOrderedSet(world, 2);
  CHECK(world.Pod("s-0").reason == "Unschedulable");
  CHECK_THAT(world.Pod("s-0").message, HasSubstring("gang default/s: 2 of 3 fit: short of 8 nvidia.com/gpu"));
  CHECK(FreeHosts(world) == 2);

  PutHosts(world, 3);
  world.Run();
  world.Put(Gpus("near"));
  world.Put(Gpus("far").Namespace("other"));
  for (int i = 0; i < 3; ++i) {
    if (i > 0) world.Put(OrderedPod(i));
    world.Run();
    CHECK(world.Bound() == i + 1);
    CHECK(world.Bound("s-") == i + 1);
    if (i == 2) break;
    CHECK_THAT(world.Pod("near").message, HasSubstring("gang default/s"));
    CHECK_THAT(world.Pod("far", "other").message, HasSubstring("gang") && !HasSubstring("default/s"));
  }
}

TEST_CASE("a StatefulSet whose pods will not come one after another waits for them") {
  const auto [policy, replicas] = GENERATE(table<std::string, int>({{"Parallel", 3}, {"none", 0}}));
  World world;
  PutHosts(world, 3);
  if (replicas > 0) PutStatefulSet(world, policy, replicas);
  world.Put(OrderedPod(0));
  world.Run(1min);
  CHECK(world.Pod("s-0").message == "gang default/s: 1 of 3 members exist");
  PutStatefulSet(world, "OrderedReady");
  world.Run();
  CHECK(world.Bound() == 1);
}

TEST_CASE("a gang whose owner is hidden is taken as staged once no pod has come for a while") {
  World world;
  world.server().SetServed(kStatefulSets, false);
  StartOrderedSet(world);
  CHECK(world.Bound() == 0);
  world.Run(10s);
  CHECK(world.Bound() == 1);
  world.Put(OrderedPod(1));
  world.Run();
  CHECK(world.Bound() == 2);
  CHECK(FreeHosts(world) == 0);
}

TEST_CASE("a hold ends after its time without progress, counted from the last bind even over a restart") {
  const bool restart = GENERATE(false, true);
  World world(GangArgsOf("holdTimeout: 5m"));
  StartOrderedSet(world);
  world.Run(4min);
  world.Put(OrderedPod(1));
  world.Put(Gpus("lone"));
  world.Run(3min);
  if (restart) world.Restart();
  world.Run(110s);
  CHECK(world.Bound("s-") == 2);
  CHECK(world.Bound("lone") == 0);
  world.Run(15s);
  CHECK(world.Bound("lone") == 1);

  world.DeletePod("lone");
  world.Put(OrderedPod(2));
  world.Run();
  CHECK(world.Bound("s-") == 3);
}

TEST_CASE("a hold is renewed neither by members that request nothing nor by a rewritten time of binding") {
  World world(GangArgsOf("holdTimeout: 5m"));
  PutHosts(world, 3);
  const auto member = [](const Builder& pod) -> Builder {
    return InKueueGroup(pod, 3).Annotations({{"kueue.x-k8s.io/pod-group-fast-admission", "true"}});
  };
  const auto now = [&] {
    return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", world.loop().WallNow(), absl::UTCTimeZone());
  };
  world.Put(member(Gpus("k-0")).Status(Cat(R"({"startTime":")", now(), "\"}")));
  world.Run(4min);
  SECTION("a member that requests nothing") { world.Put(member(MakePod("k-1"))); }
  SECTION("the annotation") {
    world.PatchPod("k-0", Cat(R"({"metadata":{"annotations":{"muster.sched/bound-at":")", now(), "\"}}}"));
    world.Restart();
  }
  world.Run(30s);
  CHECK(FreeHosts(world) < 2);
  world.Run(40s);
  CHECK(FreeHosts(world) == 2);
}

TEST_CASE("a gang that has begun keeps its room although its queue is gone") {
  World world("pluginConfig: [{name: Queues, args: {queues: [{name: a, guarantee: {gpu: 8}}, {name: b}]}}]");
  PutHosts(world, 3);
  PutStatefulSet(world, "OrderedReady");
  const std::string now = absl::FormatTime(world.loop().WallNow(), absl::UTCTimeZone());
  world.Put(OrderedPod(0)
                .On("n-0")
                .Labels({{"muster.sched/queue", "gone"}})
                .Annotations({{"muster.sched/bound-at", now}}));
  world.Run();
  CHECK(FreeHosts(world) == 0);
}

TEST_CASE("a time of binding in the far future holds nothing") {
  World world;
  PutHosts(world, 3);
  PutStatefulSet(world, "OrderedReady");
  world.Put(OrderedPod(0).On("n-0").Annotations({{"muster.sched/bound-at", "2999-01-01T00:00:00Z"}}));
  world.Run();
  CHECK(FreeHosts(world) == 2);
}

TEST_CASE("a hold yields to a higher priority, and moves to other room") {
  World world;
  StartOrderedSet(world);
  world.Put(Gpus("urgent").Priority(10));
  world.Run();
  CHECK(world.Bound("urgent") == 1);
  PutHosts(world, 4);
  world.Run();
  CHECK(FreeHosts(world) == 0);
}

TEST_CASE("a gang that has lost its only bound pod holds nothing while it waits") {
  World world;
  PutHosts(world, 3);
  PutStatefulSet(world, "OrderedReady");
  const auto member = [](int index) -> Builder { return StatefulPod(index).Gang("s", 3); };
  world.Put(member(0));
  world.Run();
  LoseWithNode(world, "s-0", member(0));
  world.Run(5s);
  CHECK(world.Bound() == 0);
  CHECK(FreeHosts(world) == 2);
}

TEST_CASE("a hold ends with its gang") {
  World world;
  StartOrderedSet(world);
  world.Put(Gpus("lone"));
  world.DeletePod("s-0");
  world.Run();
  CHECK(FreeHosts(world) == 2);
}

TEST_CASE("a gated next stage keeps its room") {
  World world;
  StartOrderedSet(world);
  world.Put(OrderedPod(1).Gated());
  world.Run();
  CHECK(FreeHosts(world) == 0);
}

TEST_CASE("without the whole-group check each stage binds if it fits, and else asks for nodes") {
  World world(GangArgsOf("checkWholeGroup: false"));
  StartOrderedSet(world, 1);
  CHECK(world.Bound() == 1);
  world.Put(OrderedPod(1));
  world.Run();
  CHECK(world.Pod("s-1").reason == "Unschedulable");
  PutHosts(world, 3);
  world.Run();
  CHECK(world.Bound() == 2);
  CHECK(FreeHosts(world) == 1);
}

TEST_CASE("a staged gang of a million holds up nobody") {
  World world;
  PutHosts(world, 2);
  world.Put(InKueueGroup(Gpus("k-0"), 1'000'000)
                .Annotations({{"kueue.x-k8s.io/pod-group-fast-admission", "true"}}));
  world.Put(Gpus("lone"));
  world.Run();
  CHECK(world.Pod("k-0").reason == "Unschedulable");
  CHECK(world.Bound("lone") == 1);
}

TEST_CASE("GangScheduling's args are checked") {
  const auto [args, problem] =
      GENERATE(table<std::string, std::string>({{"holdTimeout: 0s", "holdTimeout"},
                                                {"releaseTimeout: -1s", "releaseTimeout"},
                                                {"checkWholeGroup: maybe", "checkWholeGroup"}}));
  CHECK_THAT(ProfileWith(GangArgsOf(args)).status().ToString(), HasSubstring(problem));
}

}  // namespace muster::test
