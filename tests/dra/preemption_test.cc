// Preemption for devices, through DefaultPreemption.
#include "proto/meta.pb.h"
#include "tests/dra/device_fixtures.h"

namespace muster::test {
namespace {

// A deleted pod stays, terminating, until the test ends it.
struct Contest : DeviceWorld {
  explicit Contest(const std::vector<int>& devices_per_node) : DeviceWorld(devices_per_node) {
    server().store().DeletePodsGracefully();
  }
  void PutRunning(const std::string& name, int priority, const std::string& node, const std::string& device) {
    Put(ClaimingPod(name, {name}).Priority(priority).On(node));
    Put(HeldClaim(name, node, {device}, name));
  }
  void PutUrgent(int count) { PutUser(ClaimingPod("urgent", {"urgent"}).Priority(10), Exactly(count)); }
  // Joined by blanks.
  std::string Terminating() {
    std::string names;
    for (const Object& pod : server().store().List(kPods)) {
      if (MetaOf(*pod).has_deletion_timestamp()) names += Cat(names.empty() ? "" : " ", MetaOf(*pod).name());
    }
    return names;
  }
};

TEST_CASE("a preemptor evicts one holder, and binds only when its device is deallocated") {
  Contest world({2, 1});
  world.PutRunning("low", 1, "n-0", "d1");
  world.PutRunning("mid", 2, "n-0", "d0");
  world.PutRunning("other", 3, "n-1", "d0");
  world.PutUrgent(1);
  world.Run();
  CHECK(world.Terminating() == "low");
  CHECK(world.Pod("urgent").nominated == "n-0");
  if (GENERATE(false, true)) world.Restart();
  world.DeletePod("low");
  world.Run(6min);
  CHECK(world.Terminating().empty());
  CHECK(world.Bound("urgent") == 0);
  CHECK(world.Pod("urgent").nominated == "n-0");
  CHECK_THAT(world.Pod("urgent").message, HasSubstring("waiting for the devices of pods that have ended"));
  world.RunClaimController();
  world.Run();
  CHECK(world.Devices("urgent") == "n-0/d1");
  CHECK(world.Terminating().empty());
}

TEST_CASE("a device that is freed early is kept for the preemptor") {
  Contest world({2});
  world.PutRunning("low-0", 1, "n-0", "d0");
  world.PutRunning("low-1", 1, "n-0", "d1");
  world.PutUrgent(2);
  world.Run();
  CHECK(world.Terminating() == "low-0 low-1");
  if (GENERATE(false, true)) world.Restart();
  world.PutUser("thief", Exactly(1));
  world.DeletePod("low-0");
  world.RunClaimController();
  world.Run();
  CHECK(world.Bound("thief") == 0);
  world.DeletePod("low-1");
  world.RunClaimController();
  world.Run();
  CHECK(world.Devices("urgent") == "n-0/d0 n-0/d1");
}

TEST_CASE("a shared claim is freed only with all its pods") {
  const auto [priority, evicted] = GENERATE(table<int, std::string>({{1, "low sharer"}, {20, ""}}));
  Contest world({1});
  world.Put(ClaimingPod("low", {"c"}).Priority(1).On("n-0"));
  world.Put(ClaimingPod("sharer", {"c"}).Priority(priority).On("n-0"));
  world.Put(HeldClaim("c", "n-0", {"d0"}, "low")
                .Status(R"({"reservedFor":[{"resource":"pods","name":"sharer","uid":"uid-sharer"}]})"));
  world.PutUrgent(1);
  world.Run();
  CHECK(world.Terminating() == evicted);
}

TEST_CASE("no pod is evicted for a device that its end would not free") {
  Contest world({1});
  world.Put(ClaimingPod("low", {"c"}).Priority(1).On("n-0"));
  const std::string other =
      GENERATE(R"({"apiGroup":"scheduling.k8s.io","resource":"podgroups","name":"g","uid":"g"})",
               R"({"resource":"pods","name":"on-its-way","uid":"uid-on-its-way"})");
  world.Put(ClaimingPod("on-its-way", {"c"}).Spec(R"({"schedulerName":"other"})"));
  world.Put(HeldClaim("c", "n-0", {"d0"}, "low").Status(Cat(R"({"reservedFor":[)", other, "]}")));
  world.PutUrgent(1);
  world.Run();
  CHECK(world.Terminating().empty());
}

TEST_CASE("a node with too few devices is beyond preemption's help") {
  Contest world({1});
  world.PutRunning("low", 1, "n-0", "d0");
  world.PutUrgent(2);
  world.Run();
  CHECK_THAT(world.Pod("urgent").message, HasSubstring("1 Preemption is not helpful for scheduling"));
}

TEST_CASE("devices that are about to be deallocated spare a victim") {
  Contest world({3});
  world.PutRunning("low", 1, "n-0", "d0");
  world.PutRunning("mid", 2, "n-0", "d1");
  world.Put(HeldClaim("ended", "n-0", {"d2"}, "ended"));
  world.PutUrgent(2);
  world.Run();
  CHECK(world.Terminating() == "low");
}

}  // namespace
}  // namespace muster::test
