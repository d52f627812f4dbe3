// On a full cluster, the work and the writes that a change causes do not follow the length of the backlog.
#include "framework/placement/decision.h"
#include "proto/kinds/kinds.h"
#include "tests/support/catch.h"
#include "tests/support/rules.h"

namespace muster::test {
namespace {

// 12 full nodes in racks of 4. Gangs g0 to g199 need two nodes, the odd ones in one rack.
struct DeepBacklog : World {
  explicit DeepBacklog(const std::string& reserve_after)
      : World(Cat("pluginConfig: [{name: GangScheduling, args: {reserveAfter: ", reserve_after, "}}]")) {
    for (int node = 0; node < 12; ++node) {
      Put(Node(node));
      Put(Whole().Named(Cat("run-", node)).On(Cat("n-", node)));
    }
    for (int gang = 0; gang < 200; ++gang) {
      Builder member = Whole().Gang(Cat("g", gang), 2);
      if (gang % 2 == 1) member.Annotations({{"muster.sched/required-topology", "rack"}});
      PutMany(2, Cat("g", gang), member);
    }
    Run(10s);
    writes_before = Requests("status");
    scheduler().OnDecision([this](const auto&, const auto&, const auto&) { ++decisions; });
  }

  static Builder Whole() { return MakePod("", {{"nvidia.com/gpu", "8"}}); }
  static Builder Node(int index) {
    return MakeNode(Cat("n-", index), {{"nvidia.com/gpu", "8"}}).Labels({{"rack", Cat(index / 4)}});
  }
  int writes() const { return Requests("status") - writes_before; }

  int writes_before = 0;
  int decisions = 0;
};

}  // namespace

TEST_CASE("a freed node is offered in order, and only to gangs that could use it") {
  DeepBacklog world("0s");
  world.DeletePod("run-0");
  world.Run();
  CHECK(world.decisions == 0);

  world.DeletePod("run-4");
  world.Run();
  CHECK(world.Bound("g0-") == 2);
  world.DeletePod("run-8");
  world.DeletePod("run-9");
  world.Run();
  CHECK(world.Bound("g1-") == 2);
  CHECK(world.decisions == 2);
  CHECK(world.writes() == 0);
}

TEST_CASE("the end of a reservation wakes only the first gangs that wait for one") {
  DeepBacklog world("1s");
  CHECK_THAT(world.Pod("g0-0").message, HasSubstring("Room is reserved for it"));
  world.DeletePod("run-0");
  world.DeletePod("run-4");
  world.Run();
  CHECK(world.Bound("g0-") == 2);
  CHECK_THAT(world.Pod("g1-0").message, HasSubstring("Room is reserved for it"));
  CHECK(world.decisions < 25);
  CHECK(world.writes() < 10);
}

TEST_CASE("a node's label wakes only the gangs that it concerns") {
  DeepBacklog world("0s");
  world.DeletePod("run-0");
  world.Put(DeepBacklog::Node(0).Labels({{"unread", "x"}}));
  world.Put(DeepBacklog::Node(1).Labels({{"unread", "x"}}));
  world.Run();
  CHECK(world.decisions == 0);
  world.Put(MakeNode("n-1", {{"nvidia.com/gpu", "8"}}).Labels({{"rack", "2"}}));
  world.Run();
  CHECK(world.decisions == 2);
}

TEST_CASE("routine tries and a new leader do not rewrite every message for its numbers") {
  World world;
  world.PutNodes(1, {{"cpu", "1"}});
  world.PutMany(2000, "p", MakePod("", {{"cpu", "2"}}));
  world.Run();
  const int writes = world.Requests("status");
  world.PutNodes(2, {{"cpu", "1"}});
  if (GENERATE(true, false)) world.Restart();
  world.Run(6min);
  CHECK_THAT(world.Pod("p-0").message, HasSubstring("0/2 nodes"));
  CHECK(world.Requests("status") - writes < 1300);
  CHECK(world.server().store().List(kEvents).size() == 2000);
}

TEST_CASE("a new cause reaches every message of a deep backlog") {
  World world;
  world.PutNodes(1, {{"cpu", "1"}});
  world.PutMany(2000, "p", MakePod("", {{"cpu", "2"}}));
  world.Run();
  world.Put(MakeNode("n-0", {{"cpu", "1"}}).Spec(R"({"unschedulable":true})"));
  world.Run(8min);
  for (int pod = 0; pod < 2000; pod += 111)
    CHECK_THAT(world.Pod(Cat("p-", pod)).message, HasSubstring("were unschedulable"));
}

TEST_CASE("a pod is woken although the first of its line is now kept off by another") {
  World world;
  world.PutNodes(1, {{"cpu", "1"}});
  world.Put(MakePod("run", {{"cpu", "1"}}).On("n-0"));
  world.Put(MakePod("first", {{"cpu", "1"}}).Labels({{"app", "shunned"}}));
  world.PutMany(100, "p", MakePod("", {{"cpu", "1"}}));
  world.Run();
  world.Put(MakePod("picky").On("n-0").Spec(Required("podAntiAffinity", Term("shunned", kHost))));
  world.DeletePod("run");
  world.Run();
  CHECK(world.Pod("p-0").node == "n-0");
}

}  // namespace muster::test
