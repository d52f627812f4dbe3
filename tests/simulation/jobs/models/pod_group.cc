#include <algorithm>
#include <deque>
#include <optional>

#include "tests/simulation/jobs/models/kueue.h"
#include "tests/simulation/jobs/models/replicas.h"

namespace muster::test::jobs {
namespace {

// A Kueue group of pods without an owner. Their user replaces a pod that is lost.
class PodGroupModel final : public Model {
 public:
  PodGroupModel(Cluster& in, const JobPlan& job) : Model(in, job) {
    for (const RolePlan& role : job.roles) roles_.emplace_back(*this, role);
  }

  bool Done() const override { return std::ranges::all_of(roles_, &Replicas::succeeded); }
  RunDemands Demands() const override { return {{plan().name, WholeDemand()}}; }

 private:
  void Reconcile() override {
    std::vector<PodRecord*> pods;
    std::vector<Workload::PodSet> pod_sets;
    const bool whole = std::ranges::all_of(roles_, &Replicas::ready);
    for (size_t i = 0; i < roles_.size(); ++i) {
      const RolePlan& role = plan().roles[i];
      roles_[i].CreateOne([&](int index) {
        PodRecord pod = NewPod(TemplateOf(role), Cat(plan().name, "-", role.name, "-", index), nullptr);
        JoinKueueGroup(pod, plan().name, plan().stated, role.name);
        return pod;
      });
      if (whole) roles_[i].Work();
      pods.insert(pods.end(), roles_[i].pods().begin(), roles_[i].pods().end());
      pod_sets.push_back({role.name, role.pods, TemplateOf(role).Json()});
      if (workload_)
        workload_->SetReclaimable(
            i, static_cast<int>(std::ranges::count(roles_[i].pods(), true, &PodRecord::succeeded)));
    }
    if (!workload_ && std::ssize(pods) == plan().stated)
      workload_.emplace(*this, plan().name, nullptr, true, pod_sets);
    if (!workload_) return;
    workload_->ReconcileGroup(pods);
    if (Done()) workload_->Finish("Succeeded");
  }

  std::deque<Replicas> roles_;
  std::optional<Workload> workload_;
};

}  // namespace

std::unique_ptr<Model> MakePodGroup(Cluster& cluster, const JobPlan& plan) {
  return std::make_unique<PodGroupModel>(cluster, plan);
}

}  // namespace muster::test::jobs
