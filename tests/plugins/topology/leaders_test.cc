// Gangs of a leader and its workers, which may be created later.
#include "proto/kinds/kinds.h"
#include "tests/plugins/topology/fabric.h"

namespace muster::test {
namespace {

constexpr const char* kSubgroupLevel = "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology";
constexpr const char* kPodSetGroup = "kueue.x-k8s.io/podset-group-name";

std::string WorkerTemplate(const std::string& annotations) {
  return Cat(R"({"metadata":{"annotations":{)", annotations, R"(}},"spec":{"containers":[{"name":"main",
      "resources":{"requests":{"cpu":"32","memory":"256Gi","nvidia.com/gpu":8}}}]}})");
}

// Its workers are created once the leader is Ready.
void PutLeaderFirstSet(Fabric& fabric, const std::string& worker_annotations = "") {
  fabric.Put(Builder(kLeaderWorkerSets, "default", "l")
                 .Spec(Cat(R"({"startupPolicy":"LeaderReady","leaderWorkerTemplate":{"workerTemplate":)",
                           WorkerTemplate(worker_annotations), "}}")));
}

// Pod g-INDEX of the set's second group.
Builder OfLeaderWorkerSet(int index, int size) {
  return GpuPod(8, Cat("g-", index))
      .Labels({{"leaderworkerset.sigs.k8s.io/name", "l"},
               {"leaderworkerset.sigs.k8s.io/group-index", "1"},
               {"leaderworkerset.sigs.k8s.io/group-key", "key"},
               {"leaderworkerset.sigs.k8s.io/worker-index", Cat(index)}})
      .Annotations({{"leaderworkerset.sigs.k8s.io/size", Cat(size)}});
}

// With the labels and the affinity terms that the webhook adds.
Builder InSubgroupOfTwo(int index, int size) {
  const std::string key = Cat("key-", index / 2);
  const auto term = [&](const std::string& expressions) {
    return Cat(R"({"requiredDuringSchedulingIgnoredDuringExecution":[{"topologyKey":"example.com/rack",)",
               R"("labelSelector":{"matchExpressions":[)", expressions, "]}}]}");
  };
  const auto by_key = [&](const std::string& op) {
    return Cat(R"({"key":"leaderworkerset.sigs.k8s.io/subgroup-key","operator":")", op, "\"",
               op == "Exists" ? "" : Cat(R"(,"values":[")", key, "\"]"), "}");
  };
  return OfLeaderWorkerSet(index, size)
      .Labels({{"leaderworkerset.sigs.k8s.io/subgroup-index", Cat(index / 2)},
               {"leaderworkerset.sigs.k8s.io/subgroup-key", key}})
      .Annotations({{kSubgroupLevel, kRack}, {"leaderworkerset.sigs.k8s.io/subgroup-size", "2"}})
      .Spec(Cat(R"({"affinity":{"podAffinity":)", term(by_key("In")), R"(,"podAntiAffinity":)",
                term(Cat(by_key("Exists"), ",", by_key("NotIn"))), "}}"));
}

}  // namespace

TEST_CASE("a LeaderWorkerSet's subgroups get a rack each, whenever its workers come") {
  const bool leader_first = GENERATE(false, true);
  const bool by_volcano = GENERATE(false, true);
  CAPTURE(leader_first, by_volcano);
  Fabric fabric;
  fabric.PutRack("a1", 1);
  fabric.PutRack("a2", 4);
  if (leader_first) PutLeaderFirstSet(fabric);
  if (by_volcano) {
    fabric.Put(
        Builder(kVolcanoGroups, "default", "v")
            .Spec(Cat(R"({"minResources":{"nvidia.com/gpu":32},"minMember":)", leader_first ? 1 : 4, "}")));
  }
  const auto put = [&](int first, int end) {
    for (int index = first; index < end; ++index) {
      Builder pod = InSubgroupOfTwo(index, 4);
      fabric.Put(by_volcano ? pod.Annotations({{"scheduling.k8s.io/group-name", "v"}}) : pod);
    }
  };
  put(0, leader_first ? 1 : 4);
  fabric.Run();
  // Rack 2 has room for both, but each keeps the other out.
  CHECK(fabric.Bound() == 0);
  CHECK(fabric.Pod("g-0").reason == "Unschedulable");
  fabric.PutRack("a3", 2);
  fabric.Run(5s);
  if (leader_first) put(1, 4);
  fabric.Run();
  CHECK(fabric.Racks(4) == Names{"a3", "a3", "a2", "a2"});
}

TEST_CASE("a leader that starts alone takes a rack that holds its workers too, and keeps it") {
  const bool by_kueue = GENERATE(false, true);
  const std::string annotation = by_kueue ? kPodSetRequired : kRequired;
  Fabric fabric;
  for (const auto& [rack, nodes] : {std::pair("a1", 1), {"a2", 2}, {"b1", 3}, {"b2", 4}})
    fabric.PutRack(rack, nodes);
  PutLeaderFirstSet(fabric, Cat("\"", annotation, R"(":"example.com/rack",")", kPodSetGroup, R"(":"all")"));
  const auto put = [&](int index) {
    fabric.Put(OfLeaderWorkerSet(index, 3)
                   .Annotations({{annotation, kRack}, {kPodSetGroup, "all"}})
                   .Labels({{"kueue.x-k8s.io/podset", index == 0 ? "leader" : "worker"}}));
  };
  put(0);
  fabric.Run();
  CHECK(fabric.RackOf("g-0") == "b1");
  fabric.PutMany(10, "rival", GpuPod(8));
  fabric.Run();
  put(1);
  put(2);
  fabric.Run();
  CHECK(fabric.Racks(3) == Names(3, "b1"));
}

TEST_CASE("the pod sets of a Kueue Workload lie in a rack each, or in one if they share a group name") {
  const bool grouped = GENERATE(true, false);
  Fabric fabric;
  for (const auto& [rack, nodes] : {std::pair("a1", 1), {"a2", 2}, {"b1", 3}}) fabric.PutRack(rack, nodes);
  const std::string sets = R"([{"name":"leader","count":1},{"name":"worker","count":2}])";
  fabric.Put(Builder(kKueueWorkloads, "default", "w")
                 .Spec(Cat(R"({"podSets":)", sets, "}"))
                 .Status(Cat(R"({"admission":{"podSetAssignments":)", sets, "}}")));
  for (int i = 0; i < 3; ++i) {
    Builder pod = GpuPod(8, Cat("g-", i))
                      .Annotations({{"kueue.x-k8s.io/workload", "w"}, {kPodSetRequired, kRack}})
                      .Labels({{"kueue.x-k8s.io/podset", i == 0 ? "leader" : "worker"}});
    fabric.Put(grouped ? pod.Annotations({{kPodSetGroup, "all"}}) : pod);
  }
  fabric.Run();
  CHECK(fabric.Racks(3) == (grouped ? Names(3, "b1") : Names{"a1", "a2", "a2"}));
}

TEST_CASE("a worker rejoins its own slice while the last worker is missing") {
  // 1 if the leader is in no slice.
  const int first = GENERATE(0, 1);
  CAPTURE(first);
  const int size = first + 4;
  Fabric fabric;
  for (const char* rack : {"a1", "a2"}) fabric.PutRack(rack, 2);
  const auto put = [&](int index) {
    fabric.Put(OfLeaderWorkerSet(index, size).Annotations({{kSliceLevel, kRack}, {kSliceSize, "2"}}));
  };
  if (first == 1) {
    fabric.PutRack("b1", 1);
    fabric.Put(OfLeaderWorkerSet(0, size));
  }
  for (int index = first; index < size; ++index) put(index);
  fabric.Run();
  const std::string second = Cat("g-", first + 1);
  const std::string rack = fabric.RackOf(second);
  REQUIRE(fabric.Bound() == size);
  fabric.DeletePod(Cat("g-", size - 1));
  fabric.DeletePod(second);
  put(first + 1);
  fabric.Run(10s);
  CHECK(fabric.RackOf(second) == rack);
}

TEST_CASE("pods that Kueue has sent to racks go there, however it has cut its slices") {
  const bool layered = GENERATE(false, true);
  Fabric fabric;
  for (const char* rack : {"a1", "a2"}) fabric.PutRack(rack, 2);
  for (int i = 0; i < 4; ++i) {
    Builder pod = GpuPod(8, Cat("g-", i))
                      .Gang("g", 4)
                      .Annotations({{"kueue.x-k8s.io/workload", "w"}})
                      .Spec(Cat(R"({"nodeSelector":{"example.com/rack":"rack-)", 1 + (i % 2), "\"}}"));
    fabric.Put(layered ? pod.Annotations({{kSliceLayers, R"([{"topology":"example.com/rack","size":2}])"}})
                       : pod.Annotations({{kSliceLevel, kRack}, {kSliceSize, "2"}}));
  }
  // The Workload that they name is waited for, but never comes.
  fabric.Run(10s);
  CHECK(fabric.Racks(4) == Names{"a1", "a2", "a1", "a2"});
}

}  // namespace muster::test
