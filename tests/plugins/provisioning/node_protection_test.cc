#include "proto/node.pb.h"
#include "tests/plugins/reservation/planning.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

constexpr const char* kProtects = "pluginConfig: [{name: NodeProvisioning, args: {protectHeldNodes: true}}]";
constexpr const char* kKarpenterKey = "karpenter.sh/do-not-disrupt";
constexpr const char* kScaleDownKey = "cluster-autoscaler.kubernetes.io/scale-down-disabled";

Names AnnotationsOfNode(World& world, const std::string& name) {
  Names keys;
  for (const auto& entry : world.server().store().Get<k8s::Node>(kNodes, "", name)->metadata().annotations())
    keys.insert(entry.key());
  return keys;
}

}  // namespace

TEST_CASE("nodes with held room are protected from autoscalers, and no annotation is left behind") {
  PlanningCluster cluster(2, kProtects);
  cluster.world.Put(MakeNode("n-0", {{"nvidia.com/gpu", "8"}}).Annotations({{kKarpenterKey, "true"}}));
  cluster.world.Put(MakeNode("other", {{"cpu", "1"}}));
  cluster.Start("blocker", Limited(BatchPod(8), "1h"), 0);
  cluster.SubmitGang("big", 2, BatchPod(8));
  cluster.world.Run(3s);
  const Names all{kKarpenterKey, kScaleDownKey, "muster.sched/protected"};
  REQUIRE(AnnotationsOfNode(cluster.world, "n-0") == all);
  REQUIRE(AnnotationsOfNode(cluster.world, "n-1") == all);
  CHECK(AnnotationsOfNode(cluster.world, "other").empty());
  SECTION("the gang starts") { cluster.world.DeletePod("blocker"); }
  SECTION("the scheduler stops") {
    cluster.world.scheduler().Drain([] {});
  }
  SECTION("the gang goes during a crash") {
    for (const char* pod : {"big-0", "big-1"}) cluster.world.DeletePod(pod);
    cluster.world.Restart();
  }
  cluster.world.Run(3s);
  CHECK(AnnotationsOfNode(cluster.world, "n-0") == Names{kKarpenterKey});
  CHECK(AnnotationsOfNode(cluster.world, "n-1").empty());
}

TEST_CASE("by default no node is written to, but what an earlier leader has added is removed") {
  PlanningCluster cluster(1);
  cluster.Start("blocker", Limited(BatchPod(8), "1h"), 0);
  cluster.world.Put(
      MakeNode("n-1", {{"nvidia.com/gpu", "8"}})
          .Annotations({{kScaleDownKey, "true"},
                        {"muster.sched/protected", Cat("v=1 scheduler=muster added=", kScaleDownKey)}}));
  cluster.SubmitGang("big", 2, BatchPod(8));
  cluster.world.Run(1min);
  CHECK(AnnotationsOfNode(cluster.world, "n-0").empty());
  CHECK(AnnotationsOfNode(cluster.world, "n-1").empty());
}

TEST_CASE("a protection that is forbidden is not tried every second") {
  PlanningCluster cluster(2, kProtects);
  int patches = 0;
  cluster.world.Inject([&](const ApiRequest& request) {
    patches += request.type == &kNodes ? 1 : 0;
    return request.type == &kNodes ? sim::Fault{.reply = ApiReply{.code = 403}} : sim::Fault();
  });
  cluster.Start("blocker", Limited(BatchPod(8), "1h"), 0);
  cluster.SubmitGang("big", 2, BatchPod(8));
  cluster.world.Run(50s);
  CHECK(patches == 4);
}

}  // namespace muster::test
