#include "tests/plugins/queues/shared_cluster.h"

#include "base/check.h"
#include "base/metrics.h"
#include "base/text.h"
#include "proto/kinds/kinds.h"

namespace muster::test {

std::string QueuesProfile(const std::string& args, const std::string& more) {
  return Cat("pluginConfig: [{name: TopologyPlacement, args: {levels: [", kRackKey,
             "]}},\n  {name: Queues, args: {", args, "}}, ", more, "]");
}

Builder PodOf(const std::string& queue, int gpus, int priority) {
  Builder pod = GpuPod("", priority, gpus).Spec(R"({"restartPolicy":"Never"})");
  if (!queue.empty()) pod.Labels({{"muster.sched/queue", queue}});
  return pod;
}

double QueueMetric(const std::string& name, const std::string& queue, const std::string& resource,
                   const std::string& pool) {
  return metrics::Read(Cat("muster_queue_", name),
                       {{"queue", queue}, {"resource", resource}, {"pool", pool}});
}

SharedCluster::SharedCluster(int nodes, const std::string& args, int per_rack, const std::string& more)
    : GpuCluster(nodes, QueuesProfile(args, more), per_rack) {}

void SharedCluster::Submit(int count, const std::string& prefix, const Builder& pod) {
  for (int i = 0; i < count; ++i) {
    const std::string name = Cat(prefix, "-", i);
    world.Put(CreatedNow(templates_.emplace(name, Builder(pod).Named(name)).first->second, world));
  }
  world.Run();
}

void SharedCluster::SubmitGang(int size, const std::string& name, const Builder& pod) {
  Submit(size, name, Builder(pod).Gang(name, size));
}

void SharedCluster::Finish(const std::string& name) {
  world.server().store().Delete(kPods, MetaOf(templates_.at(name).object()).namespace_(), name);
}

Names SharedCluster::Settle() {
  Names all;
  for (int round = 0, quiet = 0; quiet < 6; ++round) {
    Check(round < 200, "evictions stop");
    const Names evicted = Evicted();
    quiet = evicted.empty() ? quiet + 1 : 0;
    for (const std::string& name : evicted) {
      ++evictions;
      all.insert(name);
      Finish(name);
      world.Put(CreatedNow(templates_.at(name), world));
    }
    world.Run(10s);
  }
  return all;
}

}  // namespace muster::test
