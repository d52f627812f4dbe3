#include "tests/topology/fabric.h"

namespace muster::test {

TEST_CASE("later members join the domain of the bound ones, also after a restart") {
  const std::string annotation = GENERATE(as<std::string>{}, kRequired, kPreferred);
  Fabric fabric;
  fabric.PutRack("a1", 4);
  fabric.PutIndexed(2, Asking(2, annotation, kRack));
  fabric.Run();
  fabric.PutRack("a2", 1);
  fabric.PutRack("b1", 1);
  if (GENERATE(true, false)) fabric.Restart();
  fabric.PutIndexed(1, Asking(2, annotation, kRack), 2);
  fabric.Run();
  fabric.PutIndexed(2, Asking(2, annotation, kRack), 3);
  fabric.Run();
  CHECK(fabric.Racks(5) == Names{"a1", "a1", "a1", "a1", annotation == kRequired ? "" : "a2"});
}

TEST_CASE("replacements go beside their neighbours in rank") {
  Fabric fabric;
  for (const char* rack : {"a1", "a2", "a3"}) fabric.PutRack(rack, 3);
  fabric.PutIndexed(9, Asking(9, kRequired, kBlock));
  fabric.Run();
  const Names before = fabric.Racks(9);
  fabric.PutRack("a4", 3);
  for (const int rank : {1, 4, 8}) fabric.DeletePod(Cat("g-", rank));
  fabric.Restart();
  for (const int rank : {8, 1, 4}) fabric.PutIndexed(1, Asking(9, kRequired, kBlock), rank);
  fabric.Run();
  CHECK(fabric.Racks(9) == before);
}

TEST_CASE("a gang whose rack has lost a node waits, widens or restarts, as it chooses") {
  const std::string policy = GENERATE(as<std::string>{}, "", "wait", "widen");
  CAPTURE(policy);
  Fabric fabric;
  fabric.PutRack("a1", 3);
  Builder pod = Asking(3, kRequired, kRack);
  if (!policy.empty())
    pod.Annotations({{"muster.sched/when-domain-too-small", policy}, {"muster.sched/restart-after", "30s"}});
  fabric.PutIndexed(3, pod);
  fabric.Run();
  fabric.PutRack("a2", 3);
  fabric.PutRack("b1", 1);
  fabric.DeleteNode(fabric.Pod("g-1").node);
  fabric.DeletePod("g-1");
  fabric.PutIndexed(1, pod, 1);
  fabric.Run(10s);
  if (policy == "widen") {
    CHECK(fabric.Racks(3) == Names{"a1", "a2", "a1"});
    return;
  }
  CHECK(fabric.Pod("g-1").reason == "Unschedulable");
  CHECK_THAT(fabric.Pod("g-1").message,
             HasSubstring("needs 1 more pod in block-a/rack-1, the example.com/rack of its 2 bound members; "
                          "it fits 0, which leaves 16 nvidia.com/gpu idle"));
  fabric.Run(1min);
  CHECK(fabric.Bound() == (policy == "restart" ? 0 : 2));
  if (policy != "restart") return;
  fabric.PutIndexed(3, pod);
  fabric.Run(15s);
  CHECK(fabric.Racks(3) == Names(3, "a2"));
}

TEST_CASE("widening does not loosen a gang's first placement") {
  Fabric fabric;
  fabric.PutRack("a1", 1);
  fabric.PutRack("a2", 1);
  fabric.PutIndexed(
      2, Asking(2, kRequired, kRack).Annotations({{"muster.sched/when-domain-too-small", "widen"}}));
  fabric.Run();
  CHECK(fabric.Bound() == 0);
}

TEST_CASE("a member waits while the bound ones' nodes have lost their label") {
  Fabric fabric;
  fabric.PutRack("a1", 2);
  fabric.Put(MakeNode("a1-9", {{kGpu, "8"}}));
  fabric.Put(Asking(2, kRequired, kRack).Named("g-0").On("a1-9"));
  fabric.PutIndexed(1, Asking(2, kRequired, kRack), 1);
  fabric.Run();
  CHECK_THAT(fabric.Pod("g-1").message,
             HasSubstring("the nodes of its bound members are in no domain of example.com/rack"));
  fabric.Put(RackNode("a1-9", 8));
  fabric.Run(5s);
  CHECK(fabric.RackOf("g-1") == "a1");
}

}  // namespace muster::test
