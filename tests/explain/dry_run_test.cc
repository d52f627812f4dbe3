#include <random>

#include "base/text.h"
#include "explain/overview.h"
#include "proto/codec/json.h"
#include "proto/kinds/kinds.h"
#include "proto/pod.pb.h"
#include "tests/explain/asked_world.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

std::string PodSetOf(const std::string& name, int count, int gpus, const std::string& more = "") {
  return Cat(R"({"name":")", name, R"(","count":)", count, R"(,"template":{"spec":{)", more,
             R"("containers":[{"name":"main","resources":{"limits":{"nvidia.com/gpu":)", gpus, "}}}]}}}");
}

// The same for one seed: some racks, cordons and taints, and running pods and gangs of low priorities.
void FillAtRandom(AskedWorld& world, std::mt19937& dice) {
  for (const char* rack : {"a1", "a2", "b1", "b2"}) {
    const int nodes = 1 + static_cast<int>(dice() % 4);
    const std::array<const char*, 6> specs = {"{}",
                                              "{}",
                                              "{}",
                                              "{}",
                                              R"({"unschedulable":true})",
                                              R"({"taints":[{"key":"t","effect":"NoSchedule"}]})"};
    world.PutRack(rack, nodes, specs.at(dice() % specs.size()));
    const bool is_gang = dice() % 3 == 0;
    for (int i = 0; i < nodes; ++i) {
      Builder pod = Worker(1 << (dice() % 4), is_gang ? 1 : static_cast<int>(dice() % 3));
      if (is_gang) pod.Gang(Cat("run-", rack), nodes);
      if (is_gang || dice() % 2 == 0) world.Put(pod.Named(Cat("run-", rack, "-", i)).On(Cat(rack, "-", i)));
    }
  }
  world.server().DeletePodsGracefully();
}

// All that the API server has, but for events' names, which are numbered across the process.
std::string ClusterDump(AskedWorld& world) {
  std::string dump = Cat(world.Requests(""), " ", world.Requests("status"), " ", world.Requests("binding"));
  for (const Object& object : world.server().store().List(kPods)) {
    k8s::Pod pod = dynamic_cast<const k8s::Pod&>(*object);
    pod.mutable_metadata()->clear_annotations();
    dump += ToJson(pod);
  }
  return dump + explain::TakeOverview(world.scheduler().View().value()).DebugString();
}

TEST_CASE("the scheduler then does what a dry run has said") {
  std::map<int, int> outcomes;
  for (uint32_t seed = 1; seed <= 150; ++seed) {
    CAPTURE(seed);
    std::mt19937 dice(seed);
    AskedWorld world;
    FillAtRandom(world, dice);
    const int size = 1 + static_cast<int>(dice() % 5);
    const int gpus = 2 << (dice() % 3);
    const int priority = static_cast<int>(dice() % 4);
    const std::string level = std::array{"", kRackLevel, kBlockLevel}.at(dice() % 3);
    const auto answer =
        world.DryRun(Cat(R"({"requiredTopology":")", level, R"(","podSets":[)",
                         PodSetOf("g", size, gpus, Cat(R"("priority":)", priority, ",")), "]}"));
    REQUIRE(answer.ok());
    ++outcomes[answer->outcome()];

    world.PutGang("g", size, Worker(gpus, priority), level);
    world.Run();
    Lines foretold;
    for (const v1::Seat& seat : answer->seats()) foretold.push_back(Cat(seat.pod(), " ", seat.node()));
    for (const v1::Victim& victim : answer->victims()) foretold.push_back(Cat(victim.name(), " ends"));
    Lines happened;
    for (const Object& object : world.server().store().List(kPods)) {
      const std::string& name = MetaOf(*object).name();
      const Seen seen = world.Pod(name);
      const std::string& node = answer->outcome() == v1::DryRunResponse::FITS ? seen.node : seen.nominated;
      if (MetaOf(*object).has_deletion_timestamp()) happened.push_back(Cat(name, " ends"));
      if (name.starts_with("g-") && !(seen.node + seen.nominated).empty())
        happened.push_back(Cat(name, " ", node));
    }
    std::ranges::sort(foretold);
    CHECK(foretold == happened);
  }
  for (const auto outcome :
       {v1::DryRunResponse::FITS, v1::DryRunResponse::FITS_BY_PREEMPTION, v1::DryRunResponse::DOES_NOT_FIT})
    CHECK(outcomes[outcome] >= 10);
}

TEST_CASE("a scheduler that is asked about everything stays identical to one that is never asked") {
  std::set<int> kinds;
  for (uint32_t seed = 1; seed <= 25; ++seed) {
    CAPTURE(seed);
    std::array<AskedWorld, 2> worlds;
    std::array<std::mt19937, 2> dice{std::mt19937(seed), std::mt19937(seed)};
    for (const size_t twin : {0, 1}) FillAtRandom(worlds.at(twin), dice.at(twin));
    for (int step = 0; step < 6; ++step) {
      for (const size_t twin : {0, 1}) {
        AskedWorld& world = worlds.at(twin);
        std::mt19937& own = dice.at(twin);
        const int size = 1 + static_cast<int>(own() % 5);
        const int priority = static_cast<int>(own() % 3);
        world.PutGang(Cat("g", step), size, Worker(8, priority), own() % 2 == 0 ? kRackLevel : "");
        if (step == 3) world.PutRack("c1", 3);
        // A gang gathers the new rack for a while, and nothing is suggested that would take it.
        world.Run(step == 3 ? 11min : 3min);
      }
      const std::string before = ClusterDump(worlds[0]);
      for (const Object& pod : worlds[0].server().store().List(kPods)) {
        const auto answer = worlds[0].TryExplain(MetaOf(*pod).name()).value_or(v1::ExplainResponse());
        for (const v1::Suggestion& each : answer.suggestions()) kinds.insert(each.kind());
      }
      CHECK(ClusterDump(worlds[0]) == before);
      REQUIRE(worlds[0].DryRun(Cat(R"({"podSets":[)", PodSetOf("x", 4, 8, R"("priority":9,)"), "]}")).ok());
      worlds[1].Run();
      REQUIRE(ClusterDump(worlds[0]) == ClusterDump(worlds[1]));
    }
  }
  for (const auto kind : {v1::Suggestion::UNCORDON, v1::Suggestion::TOLERATE, v1::Suggestion::ADD_NODES,
                          v1::Suggestion::WIDEN_TOPOLOGY, v1::Suggestion::RAISE_PRIORITY}) {
    CAPTURE(kind);
    CHECK(kinds.contains(kind));
  }
}

TEST_CASE("a dry run allocates devices from claim templates, which must exist") {
  AskedWorld world;
  world.PutRack("a1", 2);
  world.Put(Builder(kDeviceClasses, "", "nic"));
  world.Put(
      Builder(kResourceSlices, "", "s")
          .Spec(
              R"({"driver":"d","nodeName":"a1-1","pool":{"name":"p","generation":1,"resourceSliceCount":1},"devices":[{"name":"x"},{"name":"y"}]})"));
  const auto ask = [&](int count) {
    return *world.DryRun(
        Cat(R"({"podSets":[)",
            PodSetOf("w", count, 1, R"("resourceClaims":[{"name":"n","resourceClaimTemplateName":"one"}],)"),
            "]}"));
  };
  CHECK(ask(2).message().find(R"(resourceclaimtemplate "one" not found)") != std::string::npos);

  world.Put(
      Builder(kResourceClaimTemplates, "default", "one")
          .Spec(R"({"spec":{"devices":{"requests":[{"name":"r","exactly":{"deviceClassName":"nic"}}]}}})"));
  CHECK(ask(2).seats(1).node() == "a1-1");
  CHECK(ask(3).outcome() == v1::DryRunResponse::DOES_NOT_FIT);
}

TEST_CASE("a malformed dry run is refused with its cause") {
  const auto [request, cause] = GENERATE(table<std::string, std::string>({
      {"{}", "podSets: expected 1 to 64, found 0"},
      {Cat(R"({"podSets":[)", PodSetOf("a", 0, 1), "]}"), "podSets[0].count: expected at least 1, found 0"},
      {Cat(R"({"podSets":[)", PodSetOf("a", 20'001, 1), "]}"), "expected at most 20000 pods"},
      {Cat(R"({"podSets":[)", PodSetOf("a", 1, 1), ",", PodSetOf("a", 1, 1), "]}"), R"("a" is used twice)"},
      {Cat(R"({"minCount":3,"podSets":[)", PodSetOf("a", 2, 1), "]}"), "minCount: expected 0 to 2, found 3"},
      {Cat(R"({"requiredTopology":"a b","podSets":[)", PodSetOf("a", 2, 1), "]}"),
       "expected a node label key"},
      {R"({"podSets":[{"count":1}]})", "spec.containers: expected at least one container"},
      {R"({"podSets":[{"count":1,"template":{"spec":{"containers":[{"resources":{"limits":{"cpu":"two"}}}]}}}]})",
       "expected a quantity"},
      {Cat(R"({"podSets":[)", PodSetOf("a", 1, 1, R"("priorityClassName":"high",)"), "]}"), "spec.priority"},
      {Cat(R"({"podSets":[)", PodSetOf("a", 1, 1, R"("schedulerName":"other",)"), "]}"),
       R"(no profile for the scheduler "other")"},
  }));
  const absl::Status refusal = AskedWorld().DryRun(request).status();
  CAPTURE(refusal.ToString());
  CHECK(absl::IsInvalidArgument(refusal));
  CHECK(std::string(refusal.message()).find(cause) != std::string::npos);
}

}  // namespace
}  // namespace muster::test
