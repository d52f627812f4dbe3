#include "tests/simulation/jobs/models/replicas.h"

namespace muster::test::jobs {
namespace {

// Volcano's Job with two tasks, of which the second may depend on the first.
class VolcanoJobModel final : public Model {
 public:
  VolcanoJobModel(Cluster& in, const JobPlan& job)
      : Model(in, job),
        meta_(OwnerMeta("batch.volcano.sh/v1alpha1", "Job", job.name)),
        first_(*this, job.roles[0]),
        second_(*this, job.roles[1]) {
    std::vector<std::string> tasks;
    for (const RolePlan& role : job.roles) {
      const Template pod{.shape = role.shape, .priority = role.priority};
      tasks.push_back(JsonMap({{"name", Quoted(role.name)},
                               {"replicas", role.pods},
                               {"minAvailable", role.pods},
                               {"template", pod.Json()},
                               {"dependsOn", role.start == Begins::kAfterReady
                                                 ? JsonMap({{"name", JsonList({Quoted(job.roles[0].name)})}})
                                                 : ""}}));
    }
    Publish(meta_, JsonMap({{"minAvailable", job.stated},
                            {"schedulerName", Quoted("muster")},
                            {"tasks", JsonList(tasks)}}));
    const std::string minimums =
        JsonMap({{job.roles[0].name, job.roles[0].pods}, {job.roles[1].name, job.roles[1].pods}});
    PublishGroup(GroupName(), job.stated, &meta_, Cat(MinResources(), ",\"minTaskMember\":", minimums));
  }

  bool Done() const override { return first_.succeeded() && second_.succeeded(); }
  RunDemands Demands() const override { return {{plan().name, WholeDemand()}}; }

 private:
  std::string GroupName() const { return Cat(meta_.name, "-", meta_.uid); }

  void CreateOne(Replicas& task, const RolePlan& role) {
    task.CreateOne([&](int index) {
      PodRecord pod =
          NewPod(TemplateOf(role, GroupName()), Cat(meta_.name, "-", role.name, "-", index), &meta_);
      const Strings marks = {{"volcano.sh/job-name", meta_.name},
                             {"volcano.sh/queue-name", "default"},
                             {"volcano.sh/task-spec", role.name},
                             {"volcano.sh/task-index", Cat(index)}};
      pod.meta.Add(marks, marks);
      pod.meta.Add({{"volcano.sh/job-namespace", "default"}}, {{"volcano.sh/job-version", "0"}});
      return pod;
    });
  }

  void Reconcile() override {
    CreateOne(first_, plan().roles[0]);
    if (plan().roles[1].start == Begins::kWithPrevious || first_.ready()) CreateOne(second_, plan().roles[1]);
    if (!first_.ready() || !second_.ready()) return;
    first_.Work();
    second_.Work();
  }

  Meta meta_;
  Replicas first_;
  Replicas second_;
};

}  // namespace

std::unique_ptr<Model> MakeVolcanoJob(Cluster& cluster, const JobPlan& plan) {
  return std::make_unique<VolcanoJobModel>(cluster, plan);
}

}  // namespace muster::test::jobs
