#include <map>
#include <set>

#include "tests/plugins/dra/device_fixtures.h"
#include "tests/plugins/topology/fabric.h"
#include "tests/support/rules.h"

namespace muster::test {
namespace {

Builder Host(const std::string& name, int gpus, int cores = 64) {
  return MakeNode(name, {{kGpu, Cat(gpus)}, {"cpu", Cat(cores)}, {"memory", "512Gi"}});
}

Builder Asks(const std::string& name, int gpus, int cores) {
  return MakePod(name, {{kGpu, Cat(gpus)}, {"cpu", Cat(cores)}});
}

// Has the scheduler see that such pods are usual. They wait behind a gate, and take no room.
void MakeUsual(World& world, const Builder& pod, const std::string& prefix = "usual") {
  world.PutMany(20, prefix, Builder(pod).Gated());
}

std::string NodeFor(World& world, Builder pod) {
  world.Put(pod.Named("p"));
  world.Run();
  return world.Pod("p").node;
}

TEST_CASE("Pods without accelerators keep off accelerator nodes while others have room") {
  Fabric fabric(GENERATE(std::string(), Cat("defaultPreferredTopology: ", kRack)));
  const bool is_gang = GENERATE(false, true);
  for (const char* rack : {"1", "2"}) {
    fabric.Put(Host(Cat("gpu-", rack), 8, 6).Labels({{kBlock, "a"}, {kRack, rack}}));
    fabric.Put(Host(Cat("cpu-", rack), 0, 8).Labels({{kBlock, "a"}, {kRack, rack}}));
  }
  Builder pod = MakePod("", {{"cpu", "2"}});
  if (is_gang) pod.Gang("g", 8);
  fabric.PutMany(8, "g", pod);
  fabric.Run();
  for (int i = 0; i < 8; ++i) CHECK(fabric.Pod(Cat("g-", i)).node.starts_with("cpu-"));
  CHECK(NodeFor(fabric, MakePod("", {{"cpu", "2"}})).starts_with("gpu-"));
}

TEST_CASE("A pod goes where it leaves the cores that the GPUs beside it need") {
  World world;
  world.Put(Host("few-cores", 4, 32));
  world.Put(Host("many-cores", 8, 128));
  world.Put(Asks("a", 1, 8).On("few-cores"));
  world.Put(Asks("b", 1, 8).On("many-cores"));
  MakeUsual(world, Asks("", 1, 8));
  CHECK(NodeFor(world, Asks("", 1, 24)) == "many-cores");
}

TEST_CASE("A pod leaves the holes that the cluster's usual pods can fill") {
  World world;
  world.Put(Host("four-free", 8));
  world.Put(Host("five-free", 8));
  world.Put(Asks("a", 4, 1).On("four-free"));
  world.Put(Asks("b", 3, 1).On("five-free"));
  const auto [usual, node] = GENERATE(table<int, std::string>({{4, "five-free"}, {5, "four-free"}}));
  MakeUsual(world, Asks("", usual, 1));
  CHECK(NodeFor(world, Asks("", 1, 1)) == node);
}

TEST_CASE("A pod that takes any model leaves the one that other pods insist on") {
  World world;
  world.Put(Host("a100", 8).Labels({{"model", "a100"}}));
  world.Put(Host("t4", 8).Labels({{"model", "t4"}}));
  const auto [wanted, other] = GENERATE(table<std::string, std::string>({{"a100", "t4"}, {"t4", "a100"}}));
  MakeUsual(world, Asks("", 1, 1).Spec(Cat(R"({"nodeSelector":{"model":")", wanted, "\"}}")));
  CHECK(NodeFor(world, Asks("", 1, 1)) == other);
}

TEST_CASE("A pod's own preference beats packing") {
  World world;
  world.Put(Host("used", 8));
  world.Put(Host("empty", 8).Labels({{"liked", "yes"}}));
  world.Put(Asks("a", 4, 1).On("used"));
  CHECK(NodeFor(world, Asks("", 1, 1).Spec(
                           R"({"affinity":{"nodeAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":[
          {"weight":1,"preference":{"matchExpressions":[{"key":"liked","operator":"Exists"}]}}]}}})")) ==
        "empty");
}

// Places eight replicas of a Service on four nodes, and returns the most that share one.
int MostReplicasOnANode(Builder pod, const std::string& profile = "") {
  World world(profile);
  for (int i = 0; i < 4; ++i) world.Put(Host(Cat("n-", i), 8).Labels({{kZone, Cat("z", i)}}));
  world.Put(Asks("busy", 1, 1).On("n-0"));
  world.Put(Builder(kServices, "default", "web").Spec(R"({"selector":{"app":"web"}})"));
  pod.Labels({{"app", "web"}})
      .Json(
          R"({"metadata":{"ownerReferences":[{"kind":"ReplicaSet","controller":true,"name":"web","uid":"web"}]}})");
  world.PutMany(8, "web", pod);
  world.Run();
  std::map<std::string, int> counts;
  int most = 0;
  for (int i = 0; i < 8; ++i) most = std::max(most, ++counts[world.Pod(Cat("web-", i)).node]);
  return most;
}

TEST_CASE("The replicas of a service are packed if they have accelerators, unless they ask to be spread") {
  CHECK(MostReplicasOnANode(Asks("", 1, 1)) == 7);
  CHECK(MostReplicasOnANode(Asks("", 0, 1)) == 2);
  CHECK(MostReplicasOnANode(Asks("", 1, 1).Spec(Spread("web", kHost, false))) <= 3);
  CHECK(MostReplicasOnANode(Asks("", 1, 1).Spec(Preferred("podAntiAffinity", 100, Term("web", kHost)))) == 2);
}

TEST_CASE("A service's preferred pod affinity, and the profile's node affinity, beat packing") {
  const bool is_profiles = GENERATE(false, true);
  World world(
      is_profiles
          ? R"(pluginConfig: [{name: NodeAffinity, args: {addedAffinity: {preferredDuringSchedulingIgnoredDuringExecution:
      [{weight: 100, preference: {matchExpressions: [{key: liked, operator: Exists}]}}]}}}])"
          : "");
  world.Put(Host("used", 8));
  world.Put(Host("empty", 8).Labels({{"liked", "yes"}}));
  world.Put(Asks("a", 4, 1).On("used"));
  world.Put(AppPod("cache", "cache").On("empty"));
  world.Put(Builder(kServices, "default", "web").Spec(R"({"selector":{"app":"web"}})"));
  Builder pod = Asks("", 1, 1).Labels({{"app", "web"}});
  if (!is_profiles) pod.Spec(Preferred("podAffinity", 100, Term("cache", kHost)));
  CHECK(NodeFor(world, pod) == "empty");
}

// Places four pods with such claims on four nodes, and returns the devices that they get.
std::set<std::string> DevicesOfFour(bool has_plugin, const std::string& devices, const std::string& request,
                                    const std::string& more_of_slice = "{}") {
  DeviceWorld world({0, 0, 0, 0});
  // A device plugin may serve other accelerators of the same nodes.
  if (has_plugin) world.PutNodes(4, {{"cpu", "64"}, {kGpu, "8"}});
  for (int node = 0; node < 4; ++node) world.Put(MakeSlice(Cat("n-", node), devices).Spec(more_of_slice));
  std::set<std::string> taken;
  std::set<std::string> nodes;
  for (int i = 0; i < 4; ++i) {
    world.PutUser(ClaimingPod(Cat("p", i), {Cat("p", i)}, {{"cpu", "1"}}), request);
    world.Run();
    const std::string device = world.Devices(Cat("p", i));
    taken.insert(device.substr(device.find('/') + 1));
    nodes.insert(world.Pod(Cat("p", i)).node);
  }
  CAPTURE(has_plugin, nodes, taken);
  CHECK(world.Bound() == 4);
  CHECK(nodes.size() == 1);
  return taken;
}

TEST_CASE("Whole devices, shares and partitions that come by claim are packed") {
  const bool has_plugin = GENERATE(false, true);
  CHECK(DevicesOfFour(has_plugin, Gpus(4), Exactly(1)).size() == 4);

  const std::string shared =
      Gpus(4, R"("allowMultipleAllocations":true,"capacity":{"memory":{"value":"80Gi"}})");
  CHECK(
      DevicesOfFour(has_plugin, shared, Exactly(1, R"("capacity":{"requests":{"memory":"40Gi"}})")).size() ==
      2);

  // The quarters of two cards are listed in turns, so taking them in order would break both.
  std::string quarters;
  for (int i = 0; i < 8; ++i) {
    quarters += Cat(i > 0 ? "," : "", R"({"name":"card)", i % 2, "-", i / 2,
                    R"(","consumesCounters":[{"counterSet":"card)", i % 2,
                    R"(","counters":{"memory":{"value":"1"}}}]})");
  }
  const std::set<std::string> taken = DevicesOfFour(has_plugin, quarters, Exactly(1), R"({"sharedCounters":[
      {"name":"card0","counters":{"memory":{"value":"4"}}},{"name":"card1","counters":{"memory":{"value":"4"}}}]})");
  CHECK(taken.begin()->substr(0, 5) == taken.rbegin()->substr(0, 5));
}

TEST_CASE("MIG slices that come as extended resources are packed") {
  World world;
  world.PutNodes(4, {{"nvidia.com/mig-1g.10gb", "14"}, {"cpu", "64"}});
  world.PutMany(6, "p", MakePod("", {{"nvidia.com/mig-1g.10gb", "1"}, {"cpu", "1"}}));
  world.Run();
  for (int i = 1; i < 6; ++i) CHECK(world.Pod(Cat("p-", i)).node == world.Pod("p-0").node);
}

}  // namespace
}  // namespace muster::test
