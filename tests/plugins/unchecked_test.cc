#include "tests/support/catch.h"
#include "tests/world/world.h"

namespace muster::test {

TEST_CASE("a pod with a hard constraint that is not checked stays Pending, and so does its gang") {
  const std::string json = GENERATE(
      R"({"spec":{"resourceClaims":[{"name":"gpu"}]}})",
      R"({"spec":{"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"data"}}]}})",
      R"({"spec":{"topologySpreadConstraints":[{"maxSkew":1,"topologyKey":"z","whenUnsatisfiable":"DoNotSchedule"}]}})",
      R"({"spec":{"affinity":{"podAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{"topologyKey":"z"}]}}}})",
      R"({"metadata":{"annotations":{"muster.sched/required-topology":"rack"}}})");
  CAPTURE(json);
  World world;
  world.PutNodes(1, {});
  world.Put(MakePod("lone").Json(json));
  world.Put(MakePod("g-plain").Gang("g", 2));
  world.Put(MakePod("g-special").Gang("g", 2).Json(json));
  world.Run();
  CHECK(world.Bound() == 0);
  for (const char* pod : {"lone", "g-plain", "g-special"}) {
    CHECK(world.Pod(pod).reason == "SchedulerError");
    CHECK_THAT(world.Pod(pod).message, HasSubstring("does not check"));
  }
}

TEST_CASE("wishes and volumes that tie a pod to no node do not keep it waiting") {
  World world;
  world.PutNodes(1, {});
  world.Put(MakePod("p")
                .Annotations({{"muster.sched/preferred-topology", "rack"}})
                .Spec(R"({"volumes":[{"name":"a","emptyDir":{}},{"name":"b","projected":{}}],
                          "topologySpreadConstraints":[{"maxSkew":1,"topologyKey":"z","whenUnsatisfiable":"ScheduleAnyway"}]})"));
  world.Run();
  CHECK(world.Bound() == 1);
}

TEST_CASE("a running pod's anti-affinity keeps the pods that it names away until it ends") {
  World world;
  world.PutNodes(1, {});
  world.Put(MakePod("running").On("n-0").Spec(
      R"({"affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[
          {"topologyKey":"kubernetes.io/hostname","labelSelector":{"matchLabels":{"app":"noisy"}}}]}}})"));
  world.Put(MakePod("noisy").Labels({{"app", "noisy"}}));
  world.Put(MakePod("quiet").Labels({{"app", "quiet"}}));
  world.Run();
  CHECK(world.Bound("noisy") == 0);
  CHECK(world.Bound("quiet") == 1);
  world.DeletePod("running");
  world.Run();
  CHECK(world.Bound("noisy") == 1);
}

}  // namespace muster::test
