#include "proto/kinds/kinds.h"
#include "tests/plugins/gang/jobs.h"

namespace muster::test {

TEST_CASE("workers to come have what admission will give them") {
  const auto [worker, fits] = GENERATE(table<std::string, bool>({
      {R"({"containers":[{"resources":{"limits":{"cpu":"2"}}}]})", true},
      {R"({"runtimeClassName":"vm","containers":[{"resources":{"limits":{"cpu":"2"}}}]})", false},
      {R"({"containers":[{"resources":{"limits":{"cpu":"2"}}},{"name":"gets-the-default"}]})", false},
      {R"({"containers":[{"ports":[{"containerPort":80}]}]})", true},
      {R"({"hostNetwork":true,"containers":[{"ports":[{"containerPort":80}]}]})", false},
      {R"({"containers":[{}],"affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[
          {"topologyKey":"kubernetes.io/hostname","labelSelector":{},"mismatchLabelKeys":["leaderworkerset.sigs.k8s.io/group-key"]}]}}})",
       true},
  }));
  CAPTURE(worker);
  World world;
  world.PutNodes(1, {{"cpu", "5"}});
  world.Put(Builder(kRuntimeClasses, "", "vm").Json(R"({"overhead":{"podFixed":{"cpu":"250m"}}})"));
  world.Put(Builder(kLimitRanges, "default", "r")
                .Spec(R"({"limits":[{"type":"Container","defaultRequest":{"cpu":"100m"}}]})"));
  world.Put(
      Builder(kLeaderWorkerSets, "default", "l")
          .Spec(Cat(R"({"startupPolicy":"LeaderReady","leaderWorkerTemplate":{"workerTemplate":{"spec":)",
                    worker, "}}}")));
  world.Put(LeaderWorkerPod(0));
  world.Run();
  CHECK(world.Bound() == (fits ? 1 : 0));
}

TEST_CASE("workers to come have the updates of Kueue's admission checks") {
  World world;
  PutHosts(world, 2);
  PutLeaderWorkerSet(world, "LeaderReady");
  world.Put(Builder(kKueueWorkloads, "default", "k")
                .Spec(R"({"podSets":[{"name":"leader"},{"name":"worker","count":2}]})")
                .Status(R"({"admission":{"podSetAssignments":[{"name":"leader"},{"name":"worker"}]},
                    "admissionChecks":[{"podSetUpdates":[{"name":"worker","nodeSelector":{"bought":"yes"}}]}]})"));
  world.Put(InKueueGroup(LeaderWorkerPod(0), 3)
                .Annotations({{"kueue.x-k8s.io/workload", "k"}})
                .Labels({{"kueue.x-k8s.io/podset", "leader"}}));
  world.Run();
  CHECK(world.Bound() == 0);
  world.Put(MakeNode("bought", {{"nvidia.com/gpu", "16"}}).Labels({{"bought", "yes"}}));
  world.Run();
  CHECK(world.Bound() == 1);
}

TEST_CASE("a guess has none of its sibling's selectors, and evicts nothing") {
  const bool is_full = GENERATE(false, true);
  World world;
  PutHosts(world, 2);
  world.Put(MakeNode("small", {{"nvidia.com/gpu", "8"}}).Labels({{"pool", "drivers"}}));
  if (is_full) world.Put(Gpus("low").On("n-0"));
  world.Put(InKueueGroup(Gpus("driver"), 3)
                .Priority(10)
                .Annotations({{"kueue.x-k8s.io/pod-group-fast-admission", "true"}})
                .Spec(R"({"nodeSelector":{"pool":"drivers"}})"));
  world.Run(1min);
  CHECK(world.Bound("driver") == (is_full ? 0 : 1));
  CHECK(Exists(world, "low") == is_full);
}

}  // namespace muster::test
