#include "tests/simulation/jobs/models/kueue.h"

#include <algorithm>

namespace muster::test::jobs {

Workload::Workload(Model& model, const std::string& name, const Meta* owner, bool of_pods,
                   std::vector<PodSet> pod_sets)
    : meta(model.cluster().NewMeta("kueue.x-k8s.io/v1beta2", "Workload", name)),
      sets(std::move(pod_sets)),
      model_(model) {
  if (of_pods) meta.annotations["kueue.x-k8s.io/is-group-workload"] = "true";
  if (owner != nullptr) {
    meta.owners = {owner->Link(!of_pods)};
    meta.labels["kueue.x-k8s.io/job-uid"] = owner->uid;
    if (of_pods) {
      meta.Add({}, {{"kueue.x-k8s.io/job-owner-gvk", Cat(owner->api_version, ", Kind=", owner->kind)},
                    {"kueue.x-k8s.io/job-owner-name", owner->name}});
    }
  }
  Queue(model.plan().lag);
}

void Workload::Queue(Duration wait) {
  state_ = State::kPending;
  admit_at_ = model_.cluster().now() + wait;
  model_.WakeAfter(wait);
}

void Workload::Admit() {
  const Cluster& cluster = model_.cluster();
  state_ = State::kAdmitted;
  for (PodSet& set : sets)
    set.assigned = std::min(set.count - set.reclaimable, set.quota > 0 ? set.quota : set.count);
  conditions_.Set(cluster, "QuotaReserved", true, "QuotaReserved");
  conditions_.Set(cluster, "Admitted", true, "Admitted");
  if (conditions_.Has("Evicted")) conditions_.Set(cluster, "Evicted", false, "QuotaReserved");
}

void Workload::Reconcile(bool job_is_active) {
  const Cluster& cluster = model_.cluster();
  if (state_ == State::kEvicted && !job_is_active) {
    conditions_.Set(cluster, "QuotaReserved", false, "Pending");
    conditions_.Set(cluster, "Admitted", false, "NoReservation");
    conditions_.Set(cluster, "Requeued", true, "Preempted");
    Queue(kSuspension);
  }
  if (state_ == State::kPending && cluster.now() >= admit_at_) Admit();
  Publish();
}

void Workload::ReconcileGroup(const std::vector<PodRecord*>& pods) {
  std::erase_if(meta.owners, [](const OwnerLink& owner) { return owner.kind == "Pod"; });
  for (const PodRecord* pod : pods) {
    if (!pod->gone) meta.owners.push_back(pod->meta.Link(false));
  }
  Reconcile(std::ranges::any_of(pods, &PodRecord::takes_room));
  const auto gated =
      std::ranges::find_if(pods, [](const PodRecord* pod) { return pod->active() && !pod->gate.empty(); });
  if (!admitted() || gated == pods.end()) return;
  Meta& pod = (*gated)->meta;
  Mark(pod, pod.annotations.at("kueue.x-k8s.io/role-hash"));
  model_.cluster().Ungate(**gated);
}

bool Workload::Evict() {
  if (!admitted()) return false;
  state_ = State::kEvicted;
  conditions_.Set(model_.cluster(), "Evicted", true, "Preempted");
  Publish();
  model_.Wake();
  return true;
}

void Workload::Finish(const std::string& reason) {
  conditions_.Set(model_.cluster(), "Finished", true, reason);
  Publish();
}

void Workload::SetReclaimable(size_t pod_set, int count) {
  int& reclaimable = sets[pod_set].reclaimable;
  reclaimable = state_ == State::kPending ? count : std::max(count, reclaimable);
}

void Workload::Mark(Meta& pod, const std::string& pod_set) const {
  pod.Add({{"kueue.x-k8s.io/cluster-queue-name", "cq"},
           {"kueue.x-k8s.io/local-queue-name", "q"},
           {"kueue.x-k8s.io/podset", pod_set}},
          {{"kueue.x-k8s.io/workload", meta.name}});
}

void Workload::Publish() const {
  std::vector<std::string> specs;
  std::vector<std::string> assignments;
  std::vector<std::string> reclaimable;
  for (const PodSet& set : sets) {
    const JsonMember name{"name", Quoted(set.name)};
    specs.push_back(JsonMap({name,
                             {"count", set.count},
                             {"minCount", set.quota > 0 ? Cat(kMinParallelism) : ""},
                             {"template", set.template_json}}));
    assignments.push_back(JsonMap({name, {"count", set.assigned}, {"flavors", R"({"cpu":"any"})"}}));
    if (set.reclaimable > 0) reclaimable.push_back(JsonMap({name, {"count", set.reclaimable}}));
  }
  const std::string admission =
      JsonMap({{"clusterQueue", Quoted("cq")}, {"podSetAssignments", JsonList(assignments)}});
  model_.Publish(meta,
                 JsonMap({{"active", "true"}, {"queueName", Quoted("q")}, {"podSets", JsonList(specs)}}),
                 JsonMap({{"admission", state_ == State::kPending ? "" : admission},
                          {"reclaimablePods", JsonList(reclaimable)},
                          {"conditions", conditions_.Json()}}));
}

void JoinKueueGroup(PodRecord& pod, const std::string& group, int size, const std::string& pod_set,
                    const std::string& parent) {
  pod.gate = "kueue.x-k8s.io/admission";
  pod.meta.Add({{"kueue.x-k8s.io/managed", "true"}, {"kueue.x-k8s.io/queue-name", "q"}},
               {{"kueue.x-k8s.io/pod-group-total-count", Cat(size)}, {"kueue.x-k8s.io/role-hash", pod_set}});
  if (parent.empty()) {
    pod.meta.labels["kueue.x-k8s.io/pod-group-name"] = group;
    return;
  }
  pod.meta.Add({}, {{"kueue.x-k8s.io/pod-group-name", group},
                    {"kueue.x-k8s.io/prebuilt-workload-name", group},
                    {"kueue.x-k8s.io/pod-group-serving", "true"},
                    {"kueue.x-k8s.io/pod-suspending-parent", parent}});
}

}  // namespace muster::test::jobs
