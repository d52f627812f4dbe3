// Gangs in which the devices that an early member prefers leave too little for its siblings.
#include <absl/strings/str_join.h>

#include "tests/plugins/dra/device_fixtures.h"

namespace muster::test {
namespace {

std::string FirstOfCounts(const std::vector<int>& counts) {
  std::vector<std::string> entries;
  entries.reserve(counts.size());
  for (const int count : counts)
    entries.push_back(Cat(R"({"name":"c)", count, R"(","deviceClassName":"gpu","count":)", count, "}"));
  return Cat(R"({"name":"r","firstAvailable":[)", absl::StrJoin(entries, ","), "]}");
}

std::string FirstOfIndexes(int first, int second) {
  const auto entry = [](int index) {
    return Cat(R"({"name":"i)", index, R"(","deviceClassName":"gpu",)",
               Selecting(Cat("device.attributes['gpu'].index == ", index)), "}");
  };
  return Cat(R"({"name":"r","firstAvailable":[)", entry(first), ",", entry(second), "]}");
}

}  // namespace

TEST_CASE("members take the earliest firstAvailable entry with which the whole gang fits") {
  const auto [size, entry] =
      GENERATE(table<int, std::string>({{2, "r/c4"}, {3, "r/c2"}, {4, "r/c2"}, {8, "r/c1"}}));
  DeviceWorld world({4, 4});
  world.PutGang("g", size, FirstOfCounts({4, 2, 1}));
  world.Run();
  REQUIRE(world.Bound() == size);
  for (int i = 0; i < size; ++i) CHECK_THAT(world.AllocationJson(Cat("g-", i)), HasSubstring(entry));
}

TEST_CASE("a gang that does not fit by its last entries says how many members would") {
  DeviceWorld world({4, 4});
  world.PutGang("g", 5, FirstOfCounts({4, 2}));
  world.Run();
  CHECK(world.Bound() == 0);
  CHECK_THAT(world.Pod("g-0").message, HasSubstring("4 of 5 fit") && HasSubstring(kNoDevices));
}

TEST_CASE("one member may take a later entry while another keeps its first") {
  DeviceWorld world({5});
  world.PutUser(ClaimingPod("g-0", {"g-0"}).Gang("g", 3), FirstOfCounts({4, 1}));
  world.PutUser(ClaimingPod("g-1", {"g-1"}).Gang("g", 3), FirstOfCounts({5, 2}));
  world.PutUser(ClaimingPod("g-2", {"g-2"}).Gang("g", 3), FirstOfIndexes(4, 0));
  world.Run();
  CHECK(world.Bound() == 3);
}

TEST_CASE("members in subgroups of their own take later entries too") {
  DeviceWorld world({4});
  world.Put(Builder(kKaiGroups, "default", "g").Spec(R"({"subGroups":[
      {"name":"a","minMember":1,"topologyConstraint":{"requiredTopologyLevel":"kubernetes.io/hostname"}},
      {"name":"b","minMember":1,"topologyConstraint":{"requiredTopologyLevel":"kubernetes.io/hostname"}}]})"));
  for (const char* name : {"a", "b"}) {
    world.PutUser(ClaimingPod(name, {name})
                      .Annotations({{"pod-group-name", "g"}})
                      .Labels({{"kai.scheduler/subgroup-name", name}}),
                  FirstOfCounts({4, 2}));
  }
  world.Run();
  CHECK(world.Bound() == 2);
}

TEST_CASE(
    "members that share a claim find the device that enough nodes reach, beside one that has no claim") {
  DeviceWorld world({});
  world.Put(MakeNode("a-0", {{"cpu", "24"}}).Labels({{"rack", "a"}}));
  for (int i = 0; i < 4; ++i) world.Put(MakeNode(Cat("b-", i), {{"cpu", "8"}}).Labels({{"rack", "b"}}));
  for (const char* rack : {"a", "b"}) world.Put(MakeSlice(rack, Gpus(1), OnRack(rack)));
  world.Put(DeviceClaim("c", Exactly(1)));
  for (int i = 0; i < 4; ++i) world.Put(ClaimingPod(Cat("g-", i), {"c"}, {{"cpu", "8"}}).Gang("g", 5));
  world.Put(MakePod("launcher").Gang("g", 5));
  world.Run();
  CHECK(world.Devices("c") == "b/d0");
  CHECK(world.Bound() == 5);
}

TEST_CASE("a gang whose devices the search gave up on is not said to be too large for an empty cluster") {
  // No 20 of these partitions fit on the card, and each is of another size.
  std::vector<std::string> partitions;
  partitions.reserve(40);
  for (int i = 0; i < 40; ++i) {
    partitions.push_back(Cat(R"({"name":"d)", i,
                             R"(","consumesCounters":[{"counterSet":"card","counters":{"units":{"value":")",
                             100 + i, R"("}}}]})"));
  }
  DeviceWorld world({0}, "pluginConfig: [{name: GangScheduling, args: {reserveAfter: 1s}}]");
  world.Put(MakeSlice("n-0", absl::StrJoin(partitions, ","))
                .Spec(R"({"sharedCounters":[{"name":"card","counters":{"units":{"value":"2000"}}}]})"));
  world.PutGang("g", 1, Exactly(20));
  world.Run(10s);
  CHECK_THAT(world.Pod("g-0").message,
             HasSubstring("The search for room to reserve gave up") && !HasSubstring("empty cluster"));
}

}  // namespace muster::test
