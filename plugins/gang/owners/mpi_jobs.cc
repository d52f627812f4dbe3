#include <algorithm>

#include "base/text.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "plugins/gang/owners/readers.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/owner_specs.h"

namespace muster::gang {
namespace {

struct MpiJob : OwnerObject, owners::MpiRoles {
  bool suspended = false;
  bool finished = false;
  k8s::PodTemplate launcher;
  k8s::PodTemplate worker;
};

MpiJob MpiJobFromWire(const k8s::MpiJob& wire) {
  const k8s::MpiJob::Spec& spec = wire.spec();
  const k8s::MpiJob::Roles& roles = spec.mpi_replica_specs();
  const bool finished = std::ranges::any_of(wire.status().conditions(), [](const k8s::Condition& each) {
    return each.status() == "True" && (each.type() == "Succeeded" || each.type() == "Failed");
  });
  return {{wire.metadata(), Cat(spec.SerializeAsString(), finished ? "/finished" : "")},
          owners::MpiRoles::Of(spec),
          spec.run_policy().suspend(),
          finished,
          roles.launcher().template_(),
          roles.worker().template_()};
}

// With WaitForWorkersReady, the launcher is created once all workers are ready.
class MpiJobs final : public OwnerReader {
 public:
  MpiJobs(OwnerIndex& index, const PodAdmission& admission)
      : admission_(admission), jobs_(index, kMpiJobs, MpiJobFromWire) {}

  std::string RunOf(const Pod& pod) const override {
    const std::string& name = NameFor(pod);
    return name.empty() ? "" : Cat("mpijob/", name);
  }

  void Read(const RunContext& context, Run& run) const override {
    const Pod& any = context.pod(run.members.front());
    Role launcher{.name = "launcher",
                  .members = context.With(run.members, keys_.kubeflow_role, "launcher"),
                  .wanted = 1,
                  .due = 1,
                  .least = 1};
    const MpiJob* job = jobs_.Find(any.ns, NameFor(any));
    if (job == nullptr) {
      if (launcher.members.empty()) run.Miss(jobs_, Run::Staged::kMaybe);
      run.most_later = 1;
      return;
    }
    // The operator replaces a worker that is deleted, but not one that has ended.
    run.Know(Run::Knowledge::kApproximate, jobs_, *job);
    if (job->finished) {
      run.Halt("has finished");
      run.done = job->workers + 1;
      return;
    }
    if (job->suspended) run.Halt("is suspended");
    Role workers{.name = "worker",
                 .wanted = job->workers,
                 .due = job->workers,
                 .index_label = keys_.kubeflow_index,
                 .first_index = job->launcher_is_worker ? 1 : 0};
    std::ranges::set_difference(run.members, launcher.members, std::back_inserter(workers.members));
    if (job->launcher_is_worker) launcher.index_label = keys_.kubeflow_index;
    if (job->launcher_last && launcher.members.empty()) launcher.due = 0;

    for (const auto& [role, pod_template] :
         {std::pair(&workers, &job->worker), std::pair(&launcher, &job->launcher)}) {
      if (role->members.empty()) {
        Pod model = Beside(any, *pod_template, role->name);
        model.controller = run.owner;
        if (!context.joins(model)) continue;
        role->model = [model = std::move(model)] { return model; };
      }
      if (role->due == 0 && role == &launcher) run.least = job->workers + 1;
      run.roles.push_back(std::move(*role));
    }
  }

 private:
  const std::string& NameFor(const Pod& pod) const {
    static const auto& none = *new std::string;
    if (pod.controller && jobs_.IsKindOf(*pod.controller)) return pod.controller->name.text();
    return ValueOf(pod.labels, keys_.kubeflow_operator) == "mpi-operator"
               ? ValueOf(pod.labels, keys_.kubeflow_job)
               : none;
  }

  // The operator, not the template, links a pod to a PodGroup.
  Pod Beside(const Pod& sibling, const k8s::PodTemplate& pod_template, const std::string& role) const {
    Labels labels;
    CopyKeys(sibling.labels, labels, {keys_.kubeflow_operator, keys_.kubeflow_job, keys_.coscheduling_group});
    SetValue(labels, keys_.kubeflow_role, role);
    Pod pod = admission_.Admit(pod_template, sibling.ns, labels);
    CopyKeys(sibling.annotations, pod.annotations,
             {keys_.volcano_group, keys_.kai_group, keys_.kueue_workload});
    return pod;
  }

  const WellKnownKeys& keys_ = Keys();
  const PodAdmission& admission_;
  OwnerWatch<MpiJob> jobs_;
};

}  // namespace

std::unique_ptr<OwnerReader> ReadMpiJobs(OwnerIndex& index, const PodAdmission& admission) {
  return std::make_unique<MpiJobs>(index, admission);
}

}  // namespace muster::gang
