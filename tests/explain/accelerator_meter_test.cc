#include "explain/accelerator_meter.h"

#include "tests/explain/asked_world.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

TEST_CASE("accelerators on a node that is down are neither allocated nor idle") {
  AskedWorld world;
  const explain::AcceleratorMeter meter(world.loop(), world.scheduler());
  world.PutRack("a1", 1);
  world.PutRack("a2", 1,
                R"({"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]})");
  for (const char* node : {"a1-0", "a2-0"}) world.Put(Worker(3).Named(node).On(node));
  world.Run(5s);
  CHECK(metrics::Read("muster_accelerators") == 16);
  CHECK(metrics::Read("muster_accelerators_down") == 8);
  CHECK(metrics::Read("muster_accelerators_allocated") == 3);
  CHECK(metrics::Read("muster_accelerators_idle") == 5);
}

}  // namespace
}  // namespace muster::test
