#include "proto/kinds/kinds.h"
#include "tests/plugins/gang/jobs.h"

namespace muster::test {
namespace {

std::string StageOf(int size, int gpus) {
  return Cat(R"({"metadata":)", GangMetadata(size),
             R"(,"spec":{"containers":[{"resources":{"limits":{"nvidia.com/gpu":)", gpus, "}}}]}}");
}

void PutStage(World& world, const std::string& role, int pods, int gpus, int size) {
  for (int i = 0; i < pods; ++i)
    world.Put(InJobSet(MakePod("", {{"nvidia.com/gpu", Cat(gpus)}}), role, 0, i).Gang("j", size));
  world.Run();
}

}  // namespace

TEST_CASE("a gang of stages needs, and holds, the most that any one of them does") {
  World world;
  PutHosts(world, 2);
  PutJobSet(world,
            {ReplicatedJob("a", 1, 2, StageOf(9, 8)), ReplicatedJob("b", 1, 1, StageOf(9, 0), After("a")),
             ReplicatedJob("c", 1, 6, StageOf(9, 4), After("b"))});
  PutStage(world, "a", 2, 8, 9);
  CHECK_THAT(world.Pod("a-0-0").message,
             HasSubstring("gang default/j: stage 3: 4 of 6 fit: short of 8 nvidia.com/gpu"));
  PutHosts(world, 5);
  world.Run();
  REQUIRE(world.Bound("a-") == 2);
  if (GENERATE(false, true)) world.Restart();
  world.PutMany(5, "lone", Gpus(""));
  world.Run();
  CHECK(world.Bound("lone") == 2);
  for (const char* pod : {"a-0-0", "a-0-1"}) {
    Succeed(world, pod);
    world.Run(10s);
  }
  PutStage(world, "b", 1, 0, 9);
  // The pods that wait are older than this stage's.
  world.Restart();
  world.Run();
  Succeed(world, "b-0-0");
  world.Run(10s);
  PutStage(world, "c", 6, 4, 9);
  CHECK(world.Bound("c-") == 6);
  CHECK(world.Bound("lone") == 2);
}

TEST_CASE("a stage that outlasts the hold is not released, and still passes its room on") {
  World world(GangArgsOf("holdTimeout: 1m, releaseTimeout: 1m"));
  PutHosts(world, 2);
  PutJobSet(world,
            {ReplicatedJob("a", 1, 2, StageOf(4, 8)), ReplicatedJob("b", 1, 2, StageOf(4, 8), After("a"))});
  PutStage(world, "a", 2, 8, 4);
  world.Put(Gpus("lone"));
  world.Run(1h);
  if (GENERATE(false, true)) world.Restart();
  world.Run();
  for (const char* pod : {"a-0-0", "a-0-1"}) {
    REQUIRE(world.Events(pod).size() == 1);
    Succeed(world, pod);
    world.Run(30s);
  }
  PutStage(world, "b", 2, 8, 4);
  CHECK(world.Bound("b-") == 2);
}

TEST_CASE("a member that runs through a later stage goes where it leaves that stage room") {
  const int large = GENERATE(0, 1, 2);
  World world;
  for (int i = 0; i < 3; ++i) world.Put(MakeNode(Cat("n-", i), {{"nvidia.com/gpu", i == large ? "8" : "7"}}));
  world.Put(MakeNode("n-3", {{"cpu", "1"}}));
  PutJobSet(world, {ReplicatedJob("a", 1, 1, StageOf(5, 0)), ReplicatedJob("x", 1, 3, StageOf(5, 3)),
                    ReplicatedJob("b", 1, 1, StageOf(5, 8), After("a"))});
  PutStage(world, "a", 1, 0, 5);
  PutStage(world, "x", 3, 3, 5);
  REQUIRE(world.Bound() == 4);
  for (int i = 0; i < 3; ++i) CHECK(world.Pod(Cat("x-0-", i)).node != Cat("n-", large));
}

TEST_CASE("stages that follow each other need their quota only once") {
  const int hard = GENERATE(16, 15);
  World world;
  PutHosts(world, 2);
  world.Put(Builder(kResourceQuotas, "default", "q")
                .Spec(Cat(R"({"hard":{"requests.nvidia.com/gpu":")", hard, "\"}}")));
  PutJobSet(world,
            {ReplicatedJob("a", 1, 1, StageOf(5, 8)), ReplicatedJob("b", 1, 2, StageOf(5, 8), After("a")),
             ReplicatedJob("c", 1, 2, StageOf(5, 8), After("b"))});
  PutStage(world, "a", 1, 8, 5);
  CHECK(world.Bound() == (hard == 16 ? 1 : 0));
}

TEST_CASE("held room moves aside for a pod that Kueue pinned") {
  const bool admitted = GENERATE(true, false);
  World world;
  PutHosts(world, 2);
  PutLeaderWorkerSet(world, "LeaderReady");
  world.Put(LeaderWorkerPod(0));
  world.Run();
  PutHosts(world, 3);
  world.Put(Builder(kKueueWorkloads, "default", "w")
                .Spec(R"({"podSets":[{}]})")
                .Status(R"({"admission":{"podSetAssignments":[{}]}})"));
  Builder pinned = Gpus("pinned").Spec(R"({"nodeSelector":{"kubernetes.io/hostname":"n-0"}})");
  world.Put(admitted ? pinned.Annotations({{"kueue.x-k8s.io/workload", "w"}}) : pinned);
  world.Run();
  CHECK(world.Bound("pinned") == (admitted ? 1 : 0));
  CHECK(FreeHosts(world) == (admitted ? 0 : 1));
}

}  // namespace muster::test
