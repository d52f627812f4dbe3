#include "tests/plugins/dra/device_fixtures.h"
#include "tests/support/kueue.h"

namespace muster::test {

TEST_CASE("a Workload is promised devices, and no other gets them") {
  DeviceWorld world({4, 2});
  FakeKueue kueue(world);
  world.Put(Builder(kResourceClaimTemplates, "default", "two")
                .Spec(Cat(R"({"spec":{"devices":{"requests":[)", Exactly(2), "]}}}")));
  const auto state_of = [&](const std::string& job, int pods, const std::string& name = "two") {
    kueue.Create(
        job,
        {PodSetJson("main", pods,
                    WorkloadTemplate(0, "{}",
                                     Cat(R"("resourceClaims":[{"name":"c","resourceClaimTemplateName":")",
                                         name, "\"}]")))});
    kueue.Reserve(job);
    world.Run(3s);
    return kueue.State(job);
  };
  CHECK(state_of("many", 4) == "Retry");
  CHECK(state_of("unknown", 1, "three") == "Retry");
  CHECK_THAT(kueue.Check("unknown").message(), HasSubstring(R"(resourceclaimtemplate "three" not found)"));
  REQUIRE(state_of("a", 2) == "Ready");
  if (GENERATE(false, true)) world.Restart();
  CHECK(state_of("b", 2) == "Retry");
  world.PutUser("lone", Exactly(3));
  world.Run();
  CHECK(world.Bound("lone") == 0);
  CHECK(state_of("c", 1) == "Ready");
}

}  // namespace muster::test
