#include <algorithm>
#include <span>
#include <tuple>

#include "tests/simulation/jobs/models/model.h"

namespace muster::test::jobs {
namespace {

// The Deployment and ReplicaSet controllers.
class DeploymentModel final : public Model {
 public:
  DeploymentModel(Cluster& in, const JobPlan& job)
      : Model(in, job),
        meta_(OwnerMeta("apps/v1", "Deployment", job.name)),
        pod_(TemplateOf(job.roles[0])),
        replicas_(job.TotalPods()) {
    PublishGroup(job.name, job.stated);
    pod_.meta.labels["app"] = job.name;
  }

  bool Done() const override {
    const ReplicaSet& newest = sets_.back();
    return newest.pod.image == pod_.image && newest.replicas == replicas_ &&
           newest.Available() == replicas_ && TotalReplicas() == replicas_;
  }
  // The next run is listed too, since the scheduler may still see the present size when that run begins.
  RunDemands Demands() const override {
    return {{run_, UniformDemand(replicas_)}, {run_ + "+", UniformDemand(replicas_)}};
  }
  bool IsOldInRollout(const PodRecord& pod) const override { return pod.image != pod_.image; }

 private:
  struct ReplicaSet {
    int Active() const { return static_cast<int>(std::ranges::count_if(pods, &PodRecord::active)); }
    int Available() const {
      return std::min(replicas, static_cast<int>(std::ranges::count_if(pods, &PodRecord::is_ready)));
    }

    Meta meta;
    Template pod;
    int replicas = 0;
    std::vector<PodRecord*> pods;
  };

  bool recreates() const { return plan().max_surge + plan().max_unavailable == 0; }

  int TotalReplicas() const {
    int total = 0;
    for (const ReplicaSet& set : sets_) total += set.replicas;
    return total;
  }

  void Change(const LifeEvent& event) override {
    if (event.type == LifeEvent::Type::kRollOut) pod_.image += "1";
    // Scaling in the middle of a rollout is proportional, which is not modelled.
    if (event.type == LifeEvent::Type::kResize && TotalReplicas() == sets_.back().replicas)
      replicas_ = event.number;
  }

  void Reconcile() override {
    if (sets_.empty() || sets_.back().pod.image != pod_.image) BeginRollout();
    if (sets_.back().pod.image == pod_.image) Roll();
    const std::string strategy =
        recreates() ? JsonOf({{"type", "Recreate"}})
                    : JsonMap({{"type", Quoted("RollingUpdate")},
                               {"rollingUpdate", JsonMap({{"maxSurge", plan().max_surge},
                                                          {"maxUnavailable", plan().max_unavailable}})}});
    Publish(meta_, JsonMap({{"replicas", replicas_},
                            {"selector", JsonMap({{"matchLabels", JsonOf({{"app", meta_.name}})}})},
                            {"strategy", strategy},
                            {"template", pod_.Json()}}));
    for (ReplicaSet& set : sets_) ReconcileSet(set);
  }

  void BeginRollout() {
    if (recreates() && !sets_.empty()) {
      sets_.back().replicas = 0;
      if (!std::ranges::all_of(sets_.back().pods, &PodRecord::gone)) return;
      run_ += "+";
    }
    const std::string hash = Cat("h", sets_.size());
    meta_.annotations["deployment.kubernetes.io/revision"] = Cat(sets_.size() + 1);
    ReplicaSet set{cluster().NewMeta("apps/v1", "ReplicaSet", Cat(meta_.name, "-", hash)), pod_};
    set.pod.meta.labels["pod-template-hash"] = hash;
    set.meta.Add(set.pod.meta.labels, meta_.annotations);
    set.meta.owners = {meta_.Link()};
    sets_.push_back(std::move(set));
  }

  void Roll() {
    ReplicaSet& newest = sets_.back();
    const std::span old(sets_.begin(), sets_.end() - 1);
    const int total_before = TotalReplicas();
    newest.replicas =
        std::min(replicas_, newest.replicas + std::max(replicas_ + plan().max_surge - total_before, 0));
    const int min_available = replicas_ - plan().max_unavailable;
    int budget = TotalReplicas() - min_available - (newest.replicas - newest.Available());
    if (budget <= 0) return;
    int spare = newest.Available() - min_available;
    for (ReplicaSet& set : old) {
      const int unhealthy = std::min(budget, set.replicas - set.Available());
      set.replicas -= unhealthy;
      budget -= unhealthy;
      spare += set.Available();
    }
    for (ReplicaSet& set : old) {
      const int healthy = std::clamp(spare, 0, set.replicas);
      set.replicas -= healthy;
      spare -= healthy;
    }
    if (TotalReplicas() != total_before) Wake();
  }

  void ReconcileSet(ReplicaSet& set) {
    while (set.Active() > set.replicas) {
      cluster().Delete(*std::ranges::max(set.pods, {}, [](const PodRecord* pod) {
        return std::tuple(pod->active(), !pod->node, !pod->ready, pod->index);
      }));
    }
    if (set.Active() < set.replicas) {
      const int index = static_cast<int>(set.pods.size());
      PodRecord pod = NewPod(set.pod, Cat(set.meta.name, "-x", index), &set.meta, index);
      pod.runs = {run_};
      set.pods.push_back(&cluster().Create(std::move(pod)));
    }
    if (set.replicas > 0) {
      set.meta.Add({}, {{"deployment.kubernetes.io/desired-replicas", Cat(replicas_)},
                        {"deployment.kubernetes.io/max-replicas", Cat(replicas_ + plan().max_surge)}});
    }
    Publish(set.meta,
            JsonMap({{"replicas", set.replicas},
                     {"selector", JsonMap({{"matchLabels", JsonOf(set.pod.meta.labels)}})},
                     {"template", set.pod.Json()}}),
            JsonMap({{"replicas", set.Active()}, {"availableReplicas", set.Available()}}));
  }

  Meta meta_;
  Template pod_;
  int replicas_;
  std::string run_ = plan().name;
  std::vector<ReplicaSet> sets_;
};

}  // namespace

std::unique_ptr<Model> MakeDeployment(Cluster& cluster, const JobPlan& plan) {
  return std::make_unique<DeploymentModel>(cluster, plan);
}

}  // namespace muster::test::jobs
