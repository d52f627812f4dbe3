#include <algorithm>
#include <deque>

#include "tests/simulation/jobs/models/job_controller.h"

namespace muster::test::jobs {
namespace {

// A CronJob that runs twice, the second time before the first can have ended.
class CronJobModel final : public Model {
 public:
  CronJobModel(Cluster& in, const JobPlan& job)
      : Model(in, job), meta_(in.NewMeta("batch/v1", "CronJob", job.name)) {
    PublishGroup(job.name, job.stated);
    Publish(meta_, JsonMap({{"concurrencyPolicy", Quoted("Allow")}, {"suspend", "false"}}));
  }

  bool Done() const override {
    return jobs_.size() == kRuns && std::ranges::all_of(jobs_, &JobController::ended);
  }

  RunDemands Demands() const override {
    RunDemands demands;
    for (const JobController& job : jobs_) demands[job.run] = UniformDemand(job.Wanted());
    return demands;
  }

  const PodRecord* fatal_loss() const override { return fatal_loss_; }

 private:
  static constexpr size_t kRuns = 2;

  void Reconcile() override {
    if (jobs_.size() < kRuns && cluster().now() >= next_run_) AddJob();
    for (JobController& job : jobs_) {
      const PodRecord* before = job.fatal_loss();
      job.Reconcile();
      if (job.fatal_loss() != before) fatal_loss_ = job.fatal_loss();
    }
  }

  void AddJob() {
    Meta meta = OwnerMeta("batch/v1", "Job", Cat(plan().name, "-", jobs_.size()));
    meta.owners = {meta_.Link()};
    meta.annotations["batch.kubernetes.io/cronjob-scheduled-timestamp"] = meta.created;
    jobs_.emplace_back(*this, meta, TemplateOf(plan().roles[0]), plan().TotalPods(), plan().completions).run =
        meta.name;
    next_run_ = cluster().now() + plan().work / 2;
    WakeAfter(plan().work / 2);
  }

  Meta meta_;
  std::deque<JobController> jobs_;
  Duration next_run_{};
  const PodRecord* fatal_loss_ = nullptr;
};

}  // namespace

std::unique_ptr<Model> MakeCronJob(Cluster& cluster, const JobPlan& plan) {
  return std::make_unique<CronJobModel>(cluster, plan);
}

}  // namespace muster::test::jobs
