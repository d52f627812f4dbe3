#include "tests/plugins/preemption/gpu_cluster.h"
#include "tests/support/random_objects.h"

namespace muster::test {

// A pod with several rules tries every node, and these rules keep it off none.
TEST_CASE("passing over nodes by their least harm picks the victims that trying them all does") {
  std::string rules = Term("nobody", kHost);
  for (int i = 0; i < 7; ++i) rules += Cat(",", Term(Cat("nobody-", i), kHost));
  size_t victims = 0;
  for (unsigned seed = 1; seed <= 60; ++seed) {
    const auto evicted = [&](const std::string& spec) {
      GpuCluster cluster(
          10, "pluginConfig: [{name: DefaultPreemption, args: {minCandidateNodesAbsolute: 1000}}]");
      Dice dice(seed);
      cluster.world.Put(BudgetFor("guarded", Cat(R"({"disruptionsAllowed":)", dice.Below(2), "}")));
      for (int node = 0; node < 10; ++node) {
        for (int free = 8, gpus = 0; free > 0; free -= gpus) {
          gpus = std::min(free, dice.OneOf({1, 2, 2, 4}));
          cluster.world.Put(GpuPod(Cat("low-", node, "-", free), dice.OneOf({-1, 1, 1, 2, 20}), gpus)
                                .On(Cat("n-", node))
                                .Labels({{"app", dice.OneOf({"guarded", "plain", "plain"})}})
                                .Status(Cat(R"({"startTime":)", WorldTime(-dice.Below(4)), "}"))
                                .Json(Cat(R"({"metadata":{"uid":"uid-)", node, "-", free, "\"}}")));
        }
      }
      const Builder preemptor = GpuPod("", 10, dice.OneOf({1, 3, 4, 6})).Spec(spec);
      cluster.world.PutMany(3, "high", preemptor);
      cluster.world.Run();
      return cluster.Evicted();
    };
    INFO("seed " << seed);
    const Names by_bounds = evicted("{}");
    CHECK(by_bounds == evicted(Required("podAntiAffinity", rules)));
    victims += by_bounds.size();
  }
  CHECK(victims > 150);
}

}  // namespace muster::test
