#include "base/text.h"
#include "proto/entries.h"
#include "proto/kinds/owner_specs.h"
#include "sim/input/expanders.h"

namespace muster::sim {
namespace {

constexpr const char* kLws = "leaderworkerset.sigs.k8s.io/";

// `annotation` on the LeaderWorkerSet asks for a domain for each value of `label`.
void TakeLwsDomain(const k8s::ObjectMeta& set, const char* annotation, const char* label, k8s::Pod& pod) {
  const std::string* level = FindEntry(set.annotations(), Cat(kLws, annotation));
  if (level != nullptr) Annotate(pod, Cat(kLws, annotation), *level);
  TakeWholeDomain(pod, Cat(kLws, label), level);
}

void JoinLwsSubgroup(const Field& policy, const k8s::ObjectMeta& meta, int64_t size, int64_t worker,
                     k8s::Pod& pod) {
  const int64_t each = CountIn(policy["subGroupSize"], 0);
  if (each == 0) return;
  const std::string type = policy["subGroupPolicyType"].String("LeaderWorker");
  Annotate(pod, Cat(kLws, "subgroup-size"), Cat(each));
  Annotate(pod, Cat(kLws, "subgroup-policy-type"), type);
  if (worker == 0 && type == "LeaderExcluded") return;
  const int64_t index = owners::SubgroupOf(worker, size, each);
  Label(pod, Cat(kLws, "subgroup-index"), Cat(index));
  Label(pod, Cat(kLws, "subgroup-key"),
        Cat(*FindEntry(pod.metadata().labels(), Cat(kLws, "group-key")), "-", index));
  TakeLwsDomain(meta, "subgroup-exclusive-topology", "subgroup-key", pod);
}

}  // namespace

void ExpandLeaderWorkerSet(const Workload& workload, PodSink& sink) {
  const k8s::ObjectMeta& meta = workload.meta;
  const Field templates = workload.spec["leaderWorkerTemplate"];
  const Field worker_template = templates["workerTemplate"];
  const Field leader_template =
      templates["leaderTemplate"].present() ? templates["leaderTemplate"] : worker_template;
  const k8s::Pod leader = sink.Model(leader_template, meta.namespace_(), nullptr);
  const k8s::Pod worker = sink.Model(worker_template, meta.namespace_(), nullptr);
  const Field claim_templates = templates["volumeClaimTemplates"];
  const int64_t size = templates["size"].Int(1, 1, INT32_MAX);
  const bool leader_first =
      owners::WorkersFollowLeader(workload.spec["startupPolicy"].String(),
                                  FindEntry(meta.annotations(), Cat(kLws, "exclusive-topology")) != nullptr);
  sink.Repeat(CountIn(workload.spec["replicas"]), workload.spec["replicas"], [&](int64_t group) {
    const k8s::ObjectMeta workers = ChildOf(meta, Cat(group));
    const auto create = [&](int64_t index, const Turn& turn) {
      k8s::Pod pod = index == 0 ? StatefulPod(leader, meta, group, claim_templates, sink)
                                : StatefulPod(worker, workers, index, claim_templates, sink);
      Label(pod, Cat(kLws, "name"), meta.name());
      Label(pod, Cat(kLws, "group-index"), Cat(group));
      Label(pod, Cat(kLws, "group-key"), workers.uid());
      Label(pod, Cat(kLws, "template-revision-hash"), meta.uid());
      Label(pod, Cat(kLws, "worker-index"), Cat(index));
      Annotate(pod, Cat(kLws, "size"), Cat(size));
      if (index > 0) Annotate(pod, Cat(kLws, "leader-name"), workers.name());
      TakeLwsDomain(meta, "exclusive-topology", "group-key", pod);
      JoinLwsSubgroup(templates["subGroupPolicy"], meta, size, index, pod);
      sink.Create(std::move(pod), index == 0 ? leader_template : worker_template, turn);
    };
    create(0, leader_first ? Turn{.sets = {workers.uid()}} : Turn());
    const Turn of_workers = leader_first ? Turn{.after = {{workers.uid()}}} : Turn();
    sink.Repeat(size - 1, templates["size"], [&](int64_t index) { create(index + 1, of_workers); });
  });
}

}  // namespace muster::sim
