// Gangs whose first member decides, through a claim that they share, where its siblings may go.
#include "base/text.h"
#include "tests/plugins/volumes/storage_fixtures.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

// Scores prefer this node, which takes only `pods` members.
Builder TemptingNode(std::string_view name, std::string_view zone, int pods) {
  return MakeNode(name, {{"cpu", "64"}, {"pods", Cat(pods)}}).Labels({{kZone, zone}});
}

}  // namespace

TEST_CASE("a gang that shares a new volume has it made on a node with room for all that use it") {
  World world;
  world.Put(TemptingNode("tempting", "a", 2));
  world.Put(NodeIn("roomy", "a"));
  world.Put(MakeClass("disk"));
  world.Put(MakeClaim("data", "disk"));
  const int others = GENERATE(0, 2);
  world.PutMany(4, "g", PodWith("", {"data"}, {{"cpu", "1"}}).Gang("g", 4 + others));
  world.PutMany(others, "other", MakePod("", {{"cpu", "1"}}).Gang("g", 4 + others));
  world.Run();
  REQUIRE(SelectedNode(world, "data") == "roomy");
  Provision(world, "data");
  world.Run();
  CHECK(world.Bound() == 4 + others);
}

TEST_CASE("a gang with a new volume for each member does not wait behind one that shares one") {
  World world;
  world.PutNodes(2, {{"cpu", "1"}});
  world.Put(MakeClass("disk"));
  for (const char* claim : {"shared", "own-0", "own-1"}) world.Put(MakeClaim(claim, "disk"));
  world.PutMany(2, "a", PodWith("", {"shared"}, {{"cpu", "1"}}).Gang("a", 2));
  for (const char* claim : {"own-0", "own-1"})
    world.Put(PodWith(Cat("b-", claim), {claim}, {{"cpu", "1"}}).Gang("b", 2));
  world.Run();
  CHECK_FALSE(SelectedNode(world, "own-0").empty());
}

TEST_CASE("members that share one new volume are not taken for those that share another") {
  World world;
  world.Put(TemptingNode("tempting", "a", 2));
  world.Put(MakeNode("roomy", {{"cpu", "3"}}));
  world.Put(MakeClass("disk"));
  for (const auto& [claim, users] : {std::pair("of-three", 3), {"of-two", 2}}) {
    world.Put(MakeClaim(claim, "disk"));
    world.PutMany(users, claim, PodWith("", {claim}, {{"cpu", "1"}}).Gang("g", 5));
  }
  world.Run();
  CHECK(SelectedNode(world, "of-three") == "roomy");
  CHECK(SelectedNode(world, "of-two") == "tempting");
}

TEST_CASE("a gang that shares an unbound claim takes the volume whose zone has room for all") {
  const int size = GENERATE(2, 12);
  World world;
  world.Put(TemptingNode("tempting", "a", size - 1));
  for (const char* zone : {"b", "c"}) {
    for (int i = 0; i < (zone[0] == 'c' ? size : 1); ++i) world.Put(NodeIn(Cat(zone, "-", i), zone));
  }
  world.Put(MakeClass("local"));
  for (const char* zone : {"a", "b", "c"}) world.Put(MakeVolume(zone, "local", "1Gi", kZone, zone));
  world.Put(MakeClaim("data", "local"));
  world.PutMany(size, "g", PodWith("", {"data"}, {{"cpu", "4"}}).Gang("g", size));
  world.Run();
  RunVolumeController(world);
  world.Run();
  CHECK(world.Bound() == size);
  CHECK(world.Pod("g-0").node.starts_with("c-"));
}

TEST_CASE("a gang that no one node holds does not choose a node for its new volume") {
  World world;
  world.PutNodes(50, {{"cpu", "4"}});
  world.Put(MakeClass("disk"));
  world.Put(MakeClaim("data", "disk"));
  world.PutMany(5, "g", PodWith("", {"data"}, {{"cpu", "1"}}).Gang("g", 5));
  world.Run();
  CHECK(SelectedNode(world, "data").empty());
  CHECK_THAT(world.Pod("g-0").message, HasSubstring("gang default/g: 4 of 5 fit"));
}

}  // namespace muster::test
