#include "base/metrics.h"
#include "base/text.h"
#include "explain/accelerator_meter.h"
#include "explain/overview.h"
#include "explain/views/words.h"
#include "framework/loop/scheduler_view.h"
#include "proto/kinds/kinds.h"
#include "tests/explain/asked_world.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

Builder Served(const std::string& name, int gpus, const std::string& node) {
  return Worker(gpus).Named(name).On(node).Json(Cat(
      R"({"metadata":{"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","controller":true,"name":")",
      name, R"(","uid":")", name, "\"}]}}"));
}

TEST_CASE("explain offers a move, also of pods that have not agreed") {
  AskedWorld world;
  world.PutRack("a1", 2);
  world.Put(Served("large", 5, "a1-1"));
  world.Put(Worker().Named("job"));
  Builder small = Served("small", 1, "a1-0");
  world.Put(Worker(1).Named("bare").On("a1-1"));

  SECTION("without consent") {
    world.Put(small);
    CHECK_THAT(explain::AsText(world.Explain("job")),
               HasSubstring("fits after moving this pod, but that needs the annotation muster.sched/movable: "
                            "\"true\" on each:\n"
                            "      default/small  on a1-0  to a1-1\n"));
  }
  SECTION("with it") {
    world.Put(small.Annotations({{"muster.sched/movable", "true"}}));
    CHECK(Suggestions(world.Explain("job")).at(0) == "would move this pod, once it has waited long enough");
  }
  SECTION("but not after a refusal") {
    world.Put(small.Annotations({{"muster.sched/movable", "false"}}));
    CHECK_THAT(explain::AsText(world.Explain("job")), !HasSubstring("mov"));
  }
  CHECK(world.Requests("eviction") == 0);
}

TEST_CASE("idle, reserved and stranded accelerators are measured and shown") {
  AskedWorld world;
  const explain::AcceleratorMeter meter(world.loop(), world.scheduler());
  const auto gauge = [](const std::string& name) {
    return metrics::Read(Cat("muster_accelerators", name), {{"resource", "nvidia.com/gpu"}});
  };
  // All pods ask for 6 GPUs, so the 2 that are left on a node are of no use.
  world.PutRack("a1", 4);
  world.Put(Worker(6).Named("service").On("a1-3"));
  for (const char* node : {"a1-0", "a1-1"})
    world.Put(
        CreatedNow(Worker(6).Named(node).On(node).Annotations({{"muster.sched/time-limit", "1h"}}), world));
  world.Run(5s);
  CHECK(gauge("") == 32);
  CHECK(gauge("_idle") == 14);
  CHECK(gauge("_reserved") == 0);
  CHECK(gauge("_stranded") == 6);

  // Its members are planned on the empty node and on the two whose pods will end.
  world.PutGang("g", 3, Worker(8));
  world.Run(10s);
  CHECK(gauge("_idle") == 14);
  CHECK(gauge("_reserved") == 12);
  CHECK(gauge("_stranded") == 2);
  const v1::Overview::Totals totals = explain::TakeOverview(world.scheduler().View().value()).totals();
  CHECK(std::vector{totals.idle(), totals.reserved(), totals.stranded()} == std::vector<double>{14, 12, 2});

  for (const char* node : {"a1-0", "a1-1", "a1-2", "a1-3"}) world.DeleteNode(node);
  world.Run(5s);
  CHECK(gauge("") == 0);
}

TEST_CASE("a large job that begins to wait soon shows in what is stranded") {
  AskedWorld world;
  const explain::AcceleratorMeter meter(world.loop(), world.scheduler());
  world.PutRack("a1", 1);
  world.PutMany(4, "small", Worker(1));
  world.Run(5s);
  CHECK(metrics::Read("muster_accelerators_stranded") == 0);
  // It is two thirds of the demand, and could use none of the 4 that are free.
  world.Put(Worker(8).Named("large"));
  world.Run(5s);
  CHECK(metrics::Read("muster_accelerators_stranded") == 2.667);
}

TEST_CASE("parts of a device that no pod could take are not idle, or else stranded") {
  World world;
  const auto unused = [&] {
    world.Run();
    const v1::Overview::Totals counts = explain::TakeOverview(world.scheduler().View().value()).totals();
    return std::vector<int64_t>{std::llround(1000 * counts.idle()), std::llround(1000 * counts.reserved()),
                                std::llround(1000 * counts.stranded())};
  };
  SECTION("time slices") {
    world.Put(MakeNode("n", {{"nvidia.com/gpu", "6"}}).Labels({{"nvidia.com/gpu.replicas", "3"}}));
    world.PutMany(6, "p", MakePod("", {{"nvidia.com/gpu", "1"}}));
    CHECK(unused() == std::vector<int64_t>{0, 0, 0});
  }
  SECTION("MIG profiles as extended resources") {
    world.Put(MakeNode("n", {{"nvidia.com/mig-1g.10gb", "7"}, {"nvidia.com/mig-3g.40gb", "2"}}));
    world.PutMany(2, "p", MakePod("", {{"nvidia.com/mig-3g.40gb", "1"}}));
    CHECK(unused() == std::vector<int64_t>{999, 0, 999});
  }
  SECTION("a partition that leaves less than any other needs") {
    world.PutNodes(1, {});
    world.Put(Builder(kDeviceClasses, "", "gpu"));
    world.Put(Builder(kResourceSlices, "", "n-0")
                  .Spec(R"({"driver":"gpu","nodeName":"n-0","pool":{"name":"n-0","resourceSliceCount":1},
        "sharedCounters":[{"name":"card","counters":{"cores":{"value":"108"}}}],
        "devices":[{"name":"7g","consumesCounters":[{"counterSet":"card","counters":{"cores":{"value":"98"}}}]}]})"));
    world.Put(
        Builder(kResourceClaims, "default", "c")
            .Spec(
                R"({"devices":{"requests":[{"name":"r","exactly":{"deviceClassName":"gpu","allocationMode":"ExactCount","count":1}}]}})"));
    world.Put(MakePod("p").Spec(R"({"resourceClaims":[{"name":"c","resourceClaimName":"c"}]})"));
    CHECK(unused() == std::vector<int64_t>{0, 0, 0});
  }
}

}  // namespace
}  // namespace muster::test
