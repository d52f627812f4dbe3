#include "tests/support/catch.h"
#include "tests/world/world.h"

namespace muster::test {

TEST_CASE("a pod with a hard constraint that is not checked stays Pending, and so does its gang") {
  const std::string json = GENERATE(R"({"spec":{"resourceClaims":[{"name":"gpu"}]}})");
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

}  // namespace muster::test
