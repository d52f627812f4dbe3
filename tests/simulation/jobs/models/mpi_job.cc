#include <optional>

#include "tests/simulation/jobs/models/job_controller.h"
#include "tests/simulation/jobs/models/replicas.h"

namespace muster::test::jobs {
namespace {

// The MPI operator. The MPIJob owns the workers, and a Job that runs the launcher.
class MpiJobModel final : public Model {
 public:
  MpiJobModel(Cluster& in, const JobPlan& job)
      : Model(in, job),
        meta_(OwnerMeta("kubeflow.org/v2beta1", "MPIJob", job.name)),
        workers_(*this, job.roles[0]) {
    const auto spec_of = [&](const RolePlan& role) {
      return JsonMap({{"replicas", role.pods}, {"template", TemplateOf(role).Json()}});
    };
    Publish(meta_, JsonMap({{"launcherCreationPolicy", Quoted(waits() ? "WaitForWorkersReady" : "AtStartup")},
                            {"runPolicy", JsonOf({{"cleanPodPolicy", "Running"}})},
                            {"mpiReplicaSpecs", JsonMap({{"Worker", spec_of(job.roles[0])},
                                                         {"Launcher", spec_of(job.roles[1])}})}}));
    PublishGroup(job.name, job.stated, &meta_, MinResources());
  }

  bool Done() const override { return launcher_ && launcher_->ended(); }
  RunDemands Demands() const override { return {{plan().name, WholeDemand()}}; }

 private:
  bool waits() const { return plan().roles[1].start == Begins::kAfterReady; }

  Template PodOf(const RolePlan& role) const {
    Template pod = TemplateOf(role);
    pod.meta.Add({{"training.kubeflow.org/operator-name", "mpi-operator"},
                  {"training.kubeflow.org/job-name", meta_.name},
                  {"training.kubeflow.org/job-role", role.name}});
    return pod;
  }

  void Reconcile() override {
    if (!launcher_ && (!waits() || workers_.ready())) {
      Meta meta = cluster().NewMeta("batch/v1", "Job", Cat(meta_.name, "-launcher"));
      meta.owners = {meta_.Link()};
      launcher_.emplace(*this, meta, PodOf(plan().roles[1]), 1, 1);
    }
    if (launcher_) {
      launcher_->may_work = workers_.ready();
      launcher_->Reconcile();
    }
    if (Done()) {
      workers_.Delete();
      return;
    }
    workers_.CreateOne([&](int index) {
      PodRecord pod = NewPod(PodOf(plan().roles[0]), Cat(meta_.name, "-worker-", index), &meta_);
      pod.meta.labels["training.kubeflow.org/replica-index"] = Cat(index);
      return pod;
    });
  }

  Meta meta_;
  Replicas workers_;
  std::optional<JobController> launcher_;
};

}  // namespace

std::unique_ptr<Model> MakeMpiJob(Cluster& cluster, const JobPlan& plan) {
  return std::make_unique<MpiJobModel>(cluster, plan);
}

}  // namespace muster::test::jobs
