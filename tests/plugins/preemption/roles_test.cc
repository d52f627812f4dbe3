#include "proto/kinds/kinds.h"
#include "tests/plugins/gang/jobs.h"
#include "tests/plugins/preemption/gpu_cluster.h"

namespace muster::test {
namespace {

Builder InRayCluster(Builder pod, const std::string& type, int size) {
  return pod.Gang("ray", size).Labels({{"ray.io/node-type", type}});
}

}  // namespace

TEST_CASE("each member of a gang preempts only at its own priority") {
  const auto [priorities, evicted] = GENERATE(table<std::vector<int>, Names>({
      {{5, 5, 5}, {}},
      {{5, 5, 0}, {}},
      {{5, 0, 0}, {"old-0", "old-1", "old-2"}},
      {{5, 0, 0, 0}, {"old-1", "old-2", "old-3"}},
      {{20, 0, 0}, {}},
  }));
  CAPTURE(priorities);
  GpuCluster cluster(static_cast<int>(priorities.size()));
  for (size_t i = 0; i < priorities.size(); ++i)
    cluster.world.Put(GpuPod(Cat("old-", i), priorities[i], 8).On(Cat("n-", i)));
  cluster.world.Put(InRayCluster(GpuPod("head", 10, 8), "head", 3));
  cluster.world.PutMany(2, "worker", InRayCluster(GpuPod("", 1, 8), "worker", 3));
  cluster.world.Run();
  CHECK(cluster.Evicted() == evicted);
  cluster.EndEvicted();
  CHECK(cluster.world.Bound("head") + cluster.world.Bound("worker") == std::ssize(evicted));
}

TEST_CASE("members of a low priority that the minimum can do without keep nobody from preempting") {
  const auto [high, size, free, evicted] =
      GENERATE(table<int, int, int, size_t>({{1, 1, 0, 1}, {2, 2, 0, 2}, {2, 3, 1, 2}}));
  CAPTURE(high, size);
  GpuCluster cluster(3 + free);
  for (int i = 0; i < 3; ++i) cluster.world.Put(GpuPod(Cat("old-", i), 5, 8).On(Cat("n-", i)));
  cluster.world.PutMany(high, "high", GpuPod("", 10, 8).Gang("g", size));
  cluster.world.PutMany(2, "low", GpuPod("", 1, 8).Gang("g", size));
  cluster.world.Run();
  CHECK(cluster.Evicted().size() == evicted);
  cluster.EndEvicted();
  CHECK(cluster.world.Bound("high") + cluster.world.Bound("low") == size);
}

TEST_CASE("workers to come preempt at the priority of their own template") {
  const auto [leader, workers, evicted] =
      GENERATE(table<int, std::string, size_t>({{10, "", 0}, {0, "high", 2}}));
  GpuCluster cluster(2);
  World& world = cluster.world;
  for (int i = 0; i < 2; ++i) world.Put(GpuPod(Cat("old-", i), 5, 8).On(Cat("n-", i)));
  world.Put(Builder(kPriorityClasses, "", "high").Json(R"({"value":10})"));
  Builder set(kLeaderWorkerSets, "default", "l");
  world.Put(set.Spec(Cat(R"({"startupPolicy":"LeaderReady","leaderWorkerTemplate":{"workerTemplate":)",
                         GpuTemplate(), "}}"))
                .Spec(Cat(R"({"leaderWorkerTemplate":{"workerTemplate":{"spec":{"priorityClassName":")",
                          workers, "\"}}}}")));
  world.Put(LeaderWorkerPod(0).Priority(leader));
  world.Run();
  CHECK(cluster.Evicted().size() == evicted);
}

TEST_CASE("the head is in every minimum, and is the last to be evicted") {
  GpuCluster cluster(3);
  World& world = cluster.world;
  world.Put(InRayCluster(GpuPod("z-head", 0, 1), "head", 2));
  world.PutMany(3, "worker", InRayCluster(GpuPod("", 0, 8), "worker", 2));
  world.Run();
  REQUIRE(world.Bound("z-head") == 1);
  REQUIRE(world.Bound("worker") == 2);
  // The head would be the cheapest victim.
  world.Put(GpuPod("urgent", 10, 8));
  world.Run();
  REQUIRE(cluster.Evicted().size() == 1);
  CHECK_THAT(*cluster.Evicted().begin(), HasSubstring("worker"));
}

}  // namespace muster::test
