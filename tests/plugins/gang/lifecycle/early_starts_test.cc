#include "tests/plugins/gang/jobs.h"

namespace muster::test {
namespace {

void PutAutoscalerStatus(World& world, int target, int most, const std::string& ns = "kube-system",
                         const std::string& more_groups = "") {
  const std::string status = Cat("nodeGroups:\n- name: a\n  health: {cloudProviderTarget: ", target,
                                 ", maxSize: ", most, "}\n", more_groups);
  world.Put(Builder(kConfigMaps, ns, "cluster-autoscaler-status")
                .Json(Cat(R"({"data":{"status":)", JsonString(status), "}}")));
}

}  // namespace

TEST_CASE("a staged gang starts its first pods where an autoscaler would add nodes for the rest") {
  const std::string sign = GENERATE("status", "Karpenter", "arg");
  World world(sign == "arg" ? GangArgsOf("autoscaler: Present") : "");
  if (sign == "status") PutAutoscalerStatus(world, 1, 5);
  if (sign == "Karpenter") world.Put(Builder(kKarpenterNodePools, "", "gpu"));
  PutHosts(world, 1);
  PutLeaderWorkerSet(world, "LeaderReady");
  world.Put(LeaderWorkerPod(0));
  world.Run(25s);
  CHECK(world.Bound() == 0);
  world.Run(10s);
  REQUIRE(world.Bound() == 1);
  CHECK(std::ranges::count_if(world.Events("l-0-0"), [](const std::string& each) {
          return each.starts_with("GangStartsEarly");
        }) == 1);
  world.Put(LeaderWorkerPod(1));
  world.Put(LeaderWorkerPod(2));
  world.Run();
  CHECK(world.Bound() == 1);
  CHECK(world.Pod("l-0-2").reason == "Unschedulable");
  PutHosts(world, 2);
  world.Run();
  CHECK(world.Bound() == 3);
}

TEST_CASE("a StatefulSet whose pods come one by one gets a node for each, also across a restart") {
  World world(GangArgsOf("autoscaler: Present"));
  PutStatefulSet(world, "OrderedReady");
  for (int pod = 0; pod < 3; ++pod) {
    world.Put(StatefulPod(pod).Gang("g", 3));
    world.Run(1min);
    REQUIRE(world.Pod(Cat("s-", pod)).reason == "Unschedulable");
    if (pod == 1) world.Restart();
    PutHosts(world, pod + 1);
    world.Run(1min);
    REQUIRE(world.Bound() == pod + 1);
  }
}

TEST_CASE("a staged gang does not start early on a cluster that will not grow") {
  const std::string why = GENERATE("full", "absent", "busy");
  World world(why == "absent" ? GangArgsOf("autoscaler: Absent") : "");
  if (why == "full") PutAutoscalerStatus(world, 1, 1);
  PutAutoscalerStatus(world, 1, 5, "tenant");
  PutHosts(world, why == "busy" ? 2 : 1);
  if (why == "busy") world.Put(Gpus("service").On("n-1"));
  PutLeaderWorkerSet(world, "LeaderReady");
  world.Put(LeaderWorkerPod(0));
  world.Run(2h);
  CHECK(world.Bound("l-") == 0);
}

TEST_CASE("where only some node groups can grow, a staged gang starts early only if it has no other hope") {
  const std::string blocker = GENERATE("none", "service", "job");
  World world;
  PutAutoscalerStatus(world, 2, 2, "kube-system",
                      "- name: b\n  health: {cloudProviderTarget: 1, maxSize: 9}\n");
  PutHosts(world, blocker == "none" ? 1 : 2);
  if (blocker == "service") world.Put(Gpus("blocker").On("n-1"));
  if (blocker == "job") world.Put(Gpus("blocker").On("n-1").Spec(R"({"activeDeadlineSeconds":7200})"));
  PutLeaderWorkerSet(world, "LeaderReady");
  world.Put(LeaderWorkerPod(0));
  world.Run(1min);
  CHECK(world.Bound("l-") == (blocker == "none" ? 1 : 0));
  world.Run(20min);
  CHECK(world.Bound("l-") == (blocker == "job" ? 0 : 1));
}

TEST_CASE("a gang that has started early and whose later pods do not come holds up others only for a while") {
  World world(GangArgsOf("autoscaler: Present"));
  PutHosts(world, 1);
  PutLeaderWorkerSet(world, "LeaderReady");
  for (int group = 0; group < 2; ++group) world.Put(LeaderWorkerPod(0, group));
  world.Run(10min);
  REQUIRE(world.Bound() == 1);
  CHECK(std::ranges::count_if(
            world.Events(world.Bound("l-0") > 0 ? "l-1-0" : "l-0-0"),
            [](const std::string& each) { return each.starts_with("EarlyStartDeferred"); }) == 1);
  world.Run(10min);
  CHECK(world.Bound() == 2);
}

TEST_CASE("without a sign of an autoscaler, one gang that the cluster is too small for tries in the end") {
  World world;
  PutHosts(world, 1);
  PutLeaderWorkerSet(world, "LeaderReady");
  for (int group = 0; group < 3; ++group) world.Put(LeaderWorkerPod(0, group));
  world.Run(14min);
  CHECK(world.Bound() == 0);
  world.Run(2min);
  REQUIRE(world.Bound() == 1);
  for (int group = 0; group < 3; ++group) {
    for (int index = 1; index < 3 && world.Bound(Cat("l-", group)) > 0; ++index)
      world.Put(LeaderWorkerPod(index, group));
  }
  if (GENERATE(false, true)) world.Restart();
  world.Run(2h);
  CHECK(world.Bound() == 1);
}

}  // namespace muster::test
