#include <algorithm>
#include <map>

#include "base/text.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "plugins/gang/owners/readers.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/owner_specs.h"

namespace muster::gang {
namespace {

struct VolcanoJob : OwnerObject {
  k8s::VolcanoJob::Spec spec;
};

VolcanoJob VolcanoJobFromWire(const k8s::VolcanoJob& wire) {
  return {{wire.metadata(), wire.spec().SerializeAsString()}, owners::WithTaskDefaults(wire.spec())};
}

bool EndsJobOnLossOfPod(const k8s::VolcanoJob::Policy& policy) {
  const auto is_loss = [](const std::string& event) {
    return event == "*" || event == "PodEvicted" || event == "PodFailed";
  };
  return policy.action().ends_with("Job") && policy.action() != "RestartJob" &&
         (is_loss(policy.event()) || std::ranges::any_of(policy.events(), is_loss));
}

// A task with dependsOn gets each of its pods only while those of the other tasks run, so they are all of one
// stage.
class VolcanoJobs final : public OwnerReader {
 public:
  VolcanoJobs(OwnerIndex& index, const PodAdmission& admission)
      : admission_(admission), jobs_(index, kVolcanoJobs, VolcanoJobFromWire) {}

  std::string RunOf(const Pod& pod) const override {
    return pod.controller && jobs_.IsKindOf(*pod.controller) ? pod.controller->uid.text() : "";
  }

  void Read(const RunContext& context, Run& run) const override {
    const Pod& any = context.pod(run.members.front());
    const VolcanoJob* job = jobs_.Find(any.ns, any.controller);
    if (job == nullptr) {
      run.Miss(jobs_, Run::Staged::kMaybe);
      return;
    }
    // Whether a failed pod comes back depends on the Job's policies.
    run.Know(Run::Knowledge::kApproximate, jobs_, *job);
    std::map<std::string, std::pair<std::vector<MemberId>, int64_t>> alive_and_done;
    for (const MemberId id : run.members) alive_and_done[TaskOf(context.pod(id))].first.push_back(id);
    for (const PodPtr& pod : context.succeeded(run)) ++alive_and_done[TaskOf(*pod)].second;
    // As in Volcano, the tasks' minimums count only if the Job's covers them all.
    int64_t of_tasks = 0;
    for (const k8s::VolcanoJob::Task& task : job->spec.tasks()) of_tasks += task.min_available();

    for (const k8s::VolcanoJob::Task& task : job->spec.tasks()) {
      auto [members, done] = std::exchange(alive_and_done[task.name()], {});
      const int64_t wanted = std::max<int64_t>(task.replicas() - done, 0);
      const bool waits = !task.depends_on().name().empty();
      Role role{.name = task.name(),
                .members = std::move(members),
                .wanted = wanted,
                .due = waits ? 0 : wanted,
                .least = job->spec.min_available() >= of_tasks ? task.min_available() - done : 0,
                .index_label = keys_.volcano_task_index};
      if (role.members.empty()) role.model = [this, &any, &task] { return Beside(any, task); };
      run.done += done;
      run.roles.push_back(std::move(role));
    }
  }

  std::string WhyKeep(const Pod& pod) const override {
    const VolcanoJob* job = jobs_.Find(pod.ns, pod.controller);
    if (job == nullptr) return "its Volcano Job cannot be read";
    const auto task = std::ranges::find(job->spec.tasks(), TaskOf(pod), &k8s::VolcanoJob::Task::name);
    if (std::ranges::none_of(job->spec.policies(), EndsJobOnLossOfPod) &&
        (task == job->spec.tasks().end() || std::ranges::none_of(task->policies(), EndsJobOnLossOfPod)))
      return "";
    return Cat("that would end Volcano Job ", Quoted(job->name),
               "; to allow it, give its policies for PodEvicted and PodFailed the action RestartJob");
  }

 private:
  const std::string& TaskOf(const Pod& pod) const {
    const std::string& annotated = ValueOf(pod.annotations, keys_.volcano_task);
    return annotated.empty() ? ValueOf(pod.labels, keys_.volcano_task) : annotated;
  }

  Pod Beside(const Pod& sibling, const k8s::VolcanoJob::Task& task) const {
    Pod pod =
        admission_.Admit(task.template_(), sibling.ns, Labels({{keys_.volcano_task, Symbol(task.name())}}));
    pod.controller = sibling.controller;
    CopyKeys(sibling.annotations, pod.annotations, {keys_.volcano_group});
    return pod;
  }

  const WellKnownKeys& keys_ = Keys();
  const PodAdmission& admission_;
  OwnerWatch<VolcanoJob> jobs_;
};

}  // namespace

std::unique_ptr<OwnerReader> ReadVolcanoJobs(OwnerIndex& index, const PodAdmission& admission) {
  return std::make_unique<VolcanoJobs>(index, admission);
}

}  // namespace muster::gang
