// Levels that come from Volcano's HyperNodes and from KAI's Topology.
#include "proto/kinds/kinds.h"
#include "tests/plugins/topology/fabric.h"

namespace muster::test {
namespace {

std::string Selected(const std::string& type, const std::string& selector) {
  return Cat(R"({"type":")", type, R"(","selector":{)", selector, "}}");
}

std::string ByName(const std::string& type, const std::string& name) {
  return Selected(type, Cat(R"("exactMatch":{"name":")", name, "\"}"));
}

std::string ByPattern(const std::string& pattern) {
  return Selected("Node", Cat(R"("regexMatch":{"pattern":")", pattern, "\"}"));
}

Builder HyperNode(const std::string& name, int tier, const std::string& members) {
  return Builder(kHyperNodes, "", name)
      .Spec(Cat(R"({"tier":)", tier, R"(,"tierName":")", tier == 1 ? "leaf" : "spine", R"(","members":[)",
                members, "]}"));
}

// Leaves s1, s2 and s3 have racks a1, b2 and c3, with 2, 3 and 1 nodes. The spine over s1 and s2 cuts across
// the blocks. Rack d4 is in no HyperNode.
struct HyperFabric : Fabric {
  HyperFabric() {
    for (const auto& [rack, nodes] : {std::pair("a1", 2), {"b2", 3}, {"c3", 1}, {"d4", 4}})
      PutRack(rack, nodes);
    Put(HyperNode("s1", 1, Cat(ByName("Node", "a1-0"), ",", ByName("Node", "a1-1"))));
    Put(HyperNode("s2", 1, ByPattern("^b2-")));
    Put(HyperNode("s3", 1,
                  Selected("Node", R"("labelMatch":{"matchLabels":{"example.com/rack":"rack-3"}})")));
    Put(HyperNode("up", 2, Cat(ByName("HyperNode", "s1"), ",", ByName("HyperNode", "s2"))));
  }
  void Ask(int size, const std::string& topology, int gpus = 8) {
    Put(Builder(kVolcanoGroups, "default", "g")
            .Spec(Cat(R"({"minMember":)", size, R"(,"networkTopology":{)", topology, "}}")));
    PutIndexed(size, GpuPod(gpus).Annotations({{"scheduling.k8s.io/group-name", "g"}}));
    Run();
  }
};

Builder KaiFabric() {
  return Builder(kKaiTopologies, "", "fabric")
      .Spec(R"({"levels":[{"nodeLabel":"example.com/block","alias":"hall"},
      {"nodeLabel":"example.com/rack","alias":"shelf"},{"nodeLabel":"kubernetes.io/hostname","alias":"box"}]})");
}

// The profile has no levels. Both blocks have a rack-1.
struct KaiWorld : World {
  KaiWorld() {
    for (const char* node : {"a1-0", "b1-0", "b2-0"}) Put(RackNode(node, 8));
  }
  void Ask(const std::string& spec, int gpus = 8) {
    Put(Builder(kKaiGroups, "default", "g").Spec(spec));
    PutMany(
        2, "g",
        GpuPod(gpus).Annotations({{"pod-group-name", "g"}}).Labels({{"kai.scheduler/subgroup-name", "s"}}));
    Run();
  }
  void Require(const std::string& level, int gpus = 8) {
    Ask(Cat(R"({"minMember":2,"topologyConstraint":{"topology":"fabric","requiredTopologyLevel":")", level,
            "\"}}"),
        gpus);
  }
};

}  // namespace

TEST_CASE("Volcano's tiers are those of its HyperNodes, where there are any") {
  const auto [size, topology, expected] = GENERATE(table<int, std::string, Names>({
      {1, R"("highestTierAllowed":1)", {"c3"}},
      {2, R"("highestTierAllowed":1)", Names(2, "a1")},
      {3, R"("highestTierName":"leaf")", Names(3, "b2")},
      {4, R"("highestTierAllowed":1)", Names(4, "")},
      {5, R"("highestTierAllowed":2)", {"a1", "a1", "b2", "b2", "b2"}},
      {5, R"("highestTierName":"spine")", {"a1", "a1", "b2", "b2", "b2"}},
      {6, R"("highestTierAllowed":2)", Names(6, "")},
      {3, R"("mode":"soft","highestTierAllowed":1)", Names(3, "b2")},
      {2, R"("highestTierAllowed":0)", Names(2, "")},
      {4, R"("highestTierName":"rack")", Names(4, "d4")},
  }));
  CAPTURE(size, topology);
  HyperFabric fabric;
  fabric.Ask(size, topology);
  CHECK(fabric.Racks(size) == expected);
}

TEST_CASE_METHOD(HyperFabric, "a tier above all HyperNodes is the whole cluster") {
  Ask(10, R"("highestTierAllowed":3)");
  CHECK(Bound() == 10);
}

TEST_CASE_METHOD(HyperFabric, "tier 0 is one host, unless some HyperNodes have that tier") {
  const bool exists = GENERATE(false, true);
  if (exists) Put(HyperNode("s0", 0, ByPattern("d4-[01]")));
  Ask(2, R"("highestTierAllowed":0)", exists ? 8 : 4);
  CHECK(Bound() == 2);
  CHECK((Pod("g-0").node == Pod("g-1").node) == !exists);
}

TEST_CASE_METHOD(HyperFabric, "a gang starts when a HyperNode has grown enough") {
  Ask(4, R"("highestTierAllowed":1)");
  CHECK_THAT(Pod("g-0").message,
             HasSubstring("needs 4 pods in one HyperNode of tier 1; the roomiest, up/s2, fits 3"));
  SECTION("by a new member") { Put(HyperNode("s2", 1, ByPattern("^b2-|d4-0"))); }
  SECTION("by a new node") { PutRack("b2", 4); }
  SECTION("by new labels") {
    for (int i = 0; i < 3; ++i) Put(RackNode(Cat("d4-", i), 8).Labels({{kRack, "rack-3"}}));
  }
  Run(20s);
  CHECK(Bound() == 4);
}

TEST_CASE_METHOD(HyperFabric,
                 "a cycle, a malformed pattern and an empty selector add no nodes to a HyperNode") {
  Put(HyperNode("s1", 1,
                Cat(ByName("HyperNode", "s1"), ",", ByPattern("("), ",",
                    Selected("Node", R"("labelMatch":{})"), ",", ByName("Node", "a1-0"))));
  Ask(4, R"("highestTierAllowed":1)");
  CHECK_THAT(Pod("g-0").message, HasSubstring("fits 3"));
}

TEST_CASE_METHOD(HyperFabric, "labels do not stand in for HyperNodes that keep failing to be read") {
  server().SetServed(kHyperNodes, false, "requests keep failing: 500");
  Run();
  Ask(3, R"("highestTierAllowed":1)");
  CHECK_THAT(Pod("g-0").message, HasSubstring("Volcano's HyperNodes cannot be read"));
  server().SetServed(kHyperNodes, true);
  Run(20s);
  CHECK(Racks(3) == Names(3, "b2"));
}

TEST_CASE_METHOD(KaiWorld, "a KAI Topology gives its levels and their aliases to the groups that name it") {
  const auto [level, gpus, bound] = GENERATE(table<std::string, int, int>(
      {{"hall", 8, 2}, {"shelf", 8, 0}, {kRack, 8, 0}, {"box", 8, 0}, {"box", 4, 2}}));
  CAPTURE(level);
  Put(KaiFabric());
  Require(level, gpus);
  CHECK(Bound() == bound);
  CHECK(Pod("g-0").node.substr(0, 1) == Pod("g-1").node.substr(0, 1));
  if (level == "shelf") CHECK_THAT(Pod("g-0").message, HasSubstring("needs 2 pods in one example.com/rack"));
}

TEST_CASE_METHOD(KaiWorld, "a KAI subgroup may use the aliases of its group's Topology") {
  Put(KaiFabric());
  Ask(R"({"topologyConstraint":{"topology":"fabric"},
      "subGroups":[{"name":"s","minMember":2,"topologyConstraint":{"requiredTopologyLevel":"hall"}}]})");
  for (const char* pod : {"g-0", "g-1"}) CHECK(Pod(pod).node.starts_with("b"));
}

TEST_CASE_METHOD(KaiWorld, "a gang that names an alias waits for its Topology") {
  Require("hall");
  CHECK_THAT(Pod("g-0").message,
             HasSubstring(R"(no node has the label hall, and KAI Topology "fabric" does not exist)"));
  Put(KaiFabric());
  Run(20s);
  CHECK(Bound() == 2);
}

TEST_CASE("unconstrained pods fill the fullest node, though they name no gang") {
  const bool unconstrained = GENERATE(false, true);
  World world;
  world.PutNodes(2, {{"cpu", "16"}});
  world.Put(MakePod("old", {{"cpu", "9"}}).On("n-1"));
  const Builder pod =
      MakePod("", {{"cpu", "1"}})
          .Annotations({{"kueue.x-k8s.io/podset-unconstrained-topology", unconstrained ? "true" : "false"}});
  world.PutMany(4, "p", GENERATE(false, true) ? OfJob(pod) : pod);
  world.Run();
  for (int i = 0; i < 4; ++i) CHECK(world.Pod(Cat("p-", i)).node == (unconstrained ? "n-1" : "n-0"));
}

}  // namespace muster::test
