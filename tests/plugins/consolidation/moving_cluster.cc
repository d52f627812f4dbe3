#include "tests/plugins/consolidation/moving_cluster.h"

#include "proto/kinds/disruption.pb.h"
#include "proto/pod.pb.h"

namespace muster::test {

std::string MoveArgs(const std::string& args) {
  return Cat("pluginConfig: [{name: Consolidation, args: {", args, "}}]");
}

Builder Replica(const std::string& name, int gpus, const std::string& owner) {
  const std::string set = JsonString(owner.empty() ? name : owner);
  return GpuPod(name, 0, gpus)
      .Json(Cat(
          R"({"metadata":{"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","controller":true,"name":)",
          set, R"(,"uid":)", set, "}]}}"));
}

Builder Movable(Builder pod) { return pod.Annotations({{"muster.sched/movable", "true"}}); }

void MovingCluster::Start(const Builder& pod, int node) {
  const int64_t age = absl::ToInt64Seconds(world.loop().WallNow() - sim::VirtualLoop().WallNow());
  world.Put(CreatedNow(pod, world).On(Cat("n-", node)).Status(Cat(R"({"startTime":)", WorldTime(age), "}")));
}

void MovingCluster::StartMovable(const std::vector<int>& gpus) {
  for (int node = 0; node < std::ssize(gpus); ++node)
    Start(Movable(Replica(std::string(1, static_cast<char>('a' + node)), gpus[node])), node);
}

void MovingCluster::AwaitJob(int gpus) {
  world.Put(CreatedNow(GpuPod("job", 0, gpus), world));
  AwaitMove();
}

void MovingCluster::Replace() {
  sim::ObjectStore& store = world.server().store();
  for (const std::string& name : Evicted()) {
    if (store.Find(kPods, "default", name + "-new")) continue;
    k8s::Pod pod = *store.Get<k8s::Pod>(kPods, "default", name);
    k8s::ObjectMeta& meta = *pod.mutable_metadata();
    meta.set_name(name + "-new");
    meta.clear_uid();
    meta.clear_deletion_timestamp();
    meta.mutable_creation_timestamp()->set_seconds(absl::ToUnixSeconds(world.loop().WallNow()));
    pod.mutable_spec()->clear_node_name();
    pod.clear_status();
    store.Put(kPods, pod);
  }
  world.Run();
}

void MovingCluster::FinishMove() {
  const Names replaced = Evicted();
  Replace();
  for (const std::string& name : replaced) world.DeletePod(name);
  world.Run();
}

void MovingCluster::RefuseEviction(const std::string& pod, int code, bool only_real) {
  world.Inject([=](const ApiRequest& request) {
    const auto* eviction = dynamic_cast<const k8s::Eviction*>(request.body.get());
    const bool refuses = eviction != nullptr && request.name == pod &&
                         (!only_real || eviction->delete_options().dry_run().empty());
    return refuses ? sim::Fault{.reply = ApiReply{.code = code}} : sim::Fault{};
  });
}

}  // namespace muster::test
