#include <optional>

#include "tests/simulation/jobs/models/kueue.h"
#include "tests/simulation/jobs/models/stateful_set_controller.h"

namespace muster::test::jobs {
namespace {

// A StatefulSet on its own, or under Kueue.
class StatefulSetModel final : public Model {
 public:
  StatefulSetModel(Cluster& in, const JobPlan& job) : Model(in, job) {
    PublishGroup(job.name, job.stated);
    set_ = {.meta = OwnerMeta("apps/v1", "StatefulSet", job.name),
            .pod = TemplateOf(job.roles[0]),
            .replicas = job.TotalPods(),
            .ordered = job.ordered,
            .admit = [this](PodRecord& pod) { Admit(pod); }};
    set_.pod.meta.labels["app"] = job.name;
    if (job.dialect != Dialect::kKueue) return;
    set_.pod.meta.annotations["kueue.x-k8s.io/pod-suspending-parent"] = "statefulset";
    workload_.emplace(*this, Cat("statefulset-", job.name), &set_.meta, true,
                      std::vector<Workload::PodSet>{{"main", set_.replicas, set_.pod.Json()}});
  }

  bool Done() const override { return set_.Settled(); }
  RunDemands Demands() const override { return {{run_, UniformDemand(set_.replicas, set_.ordered)}}; }
  bool IsOldInRollout(const PodRecord& pod) const override { return pod.image != set_.pod.image; }

 private:
  void Admit(PodRecord& pod) const {
    pod.runs = {run_};
    if (!workload_) return;
    JoinKueueGroup(pod, workload_->meta.name, set_.replicas, "main", "statefulset");
    pod.meta.Add({}, {{"kueue.x-k8s.io/pod-group-fast-admission", "true"},
                      {"kueue.x-k8s.io/pod-group-pod-index-label", "apps.kubernetes.io/pod-index"}});
  }

  void Reconcile() override {
    set_.Reconcile(*this);
    if (workload_) workload_->ReconcileGroup(set_.Pods());
  }

  void Change(const LifeEvent& event) override {
    if (event.type == LifeEvent::Type::kResize) set_.replicas = event.number;
    if (event.type == LifeEvent::Type::kRollOut) set_.pod.image += "1";
    if (event.type != LifeEvent::Type::kSuspend || !workload_ || !workload_->Evict()) return;
    run_ += "+";
    for (PodRecord* pod : set_.Pods()) cluster().Delete(*pod);
  }

  StatefulSetController set_;
  std::optional<Workload> workload_;
  std::string run_ = plan().name;
};

}  // namespace

std::unique_ptr<Model> MakeStatefulSet(Cluster& cluster, const JobPlan& plan) {
  return std::make_unique<StatefulSetModel>(cluster, plan);
}

}  // namespace muster::test::jobs
