#include <algorithm>
#include <deque>

#include "tests/simulation/jobs/models/job_controller.h"
#include "tests/simulation/jobs/models/kueue.h"

namespace muster::test::jobs {
namespace {

// A Job on its own, or under Kueue.
class JobModel final : public Model {
 public:
  JobModel(Cluster& in, const JobPlan& job)
      : Model(in, job),
        job_(*this, OwnerMeta("batch/v1", "Job", job.name), TemplateOf(job.roles[0]), job.TotalPods(),
             job.completions) {
    PublishGroup(job.name, job.stated);
    if (job.dialect != Dialect::kKueue) return;
    job_.suspended = true;
    if (job.partial > 0) job_.meta.annotations["kueue.x-k8s.io/job-min-parallelism"] = Cat(kMinParallelism);
    if (job.elastic) {
      job_.meta.annotations["kueue.x-k8s.io/elastic-job"] = "true";
      job_.pod.gate = "kueue.x-k8s.io/elastic-job";
    }
    queued_pod_ = job_.pod;
    AddWorkload();
  }

  bool Done() const override {
    return job_.ended() && std::ranges::none_of(job_.pods(), &PodRecord::takes_room);
  }
  RunDemands Demands() const override { return {{job_.run, UniformDemand(job_.Wanted())}}; }
  const PodRecord* fatal_loss() const override { return job_.fatal_loss(); }

 private:
  void Reconcile() override {
    if (!workloads_.empty()) ReconcileKueue();
    if (workloads_.empty() && cluster().now() >= resumes_at_) job_.suspended = false;
    job_.Reconcile();
    if (!workloads_.empty() && Done()) workloads_.back().Finish(job_.complete() ? "Succeeded" : "Failed");
  }

  void Change(const LifeEvent& event) override {
    if (event.type == LifeEvent::Type::kResize) Resize(event.number);
    if (event.type != LifeEvent::Type::kSuspend || job_.suspended) return;
    job_.suspended = true;
    job_.run += "+";
    if (workloads_.empty()) {
      resumes_at_ = cluster().now() + kSuspension;
      WakeAfter(kSuspension);
      return;
    }
    workloads_.back().Evict();
    job_.pod = queued_pod_;
    job_.parallelism = plan().TotalPods();
  }

  void Resize(int size) {
    if (workloads_.empty()) {
      job_.parallelism = size;
    } else if (workloads_.back().admitted()) {
      job_.parallelism = size;
      // An elastic job shrinks in place, and grows through a new slice.
      int& count = workloads_.back().sets[0].count;
      if (PodCount() > count) {
        AddWorkload();
        return;
      }
      count = PodCount();
    }
  }

  int PodCount() const { return std::min(job_.parallelism, plan().completions); }

  void AddWorkload() {
    const std::string replaced = workloads_.empty() ? "" : workloads_.back().meta.name;
    Workload& workload = workloads_.emplace_back(
        *this, Cat("job-", plan().name, "-", workloads_.size()), &job_.meta, false,
        std::vector<Workload::PodSet>{{"main", PodCount(), queued_pod_.Json(), plan().partial}});
    if (!plan().elastic) return;
    workload.meta.Add({}, {{"kueue.x-k8s.io/elastic-job", "true"},
                           {"kueue.x-k8s.io/workload-slice-name", workloads_.front().meta.name}});
    if (!replaced.empty())
      workload.meta.annotations["kueue.x-k8s.io/workload-slice-replacement-for"] = Cat("default/", replaced);
  }

  void ReconcileKueue() {
    Workload& workload = workloads_.back();
    const int left = plan().completions - job_.Settled();
    if (job_.parallelism > 1 && job_.Settled() > 0)
      workload.SetReclaimable(0, std::clamp(job_.parallelism - left, 0, workload.sets[0].count));
    workload.Reconcile(job_.Active() > 0);
    if (!workload.admitted()) return;
    if (workloads_.size() > 1) workloads_[workloads_.size() - 2].Finish("WorkloadSliceReplaced");
    if (std::exchange(job_.suspended, false)) {
      workload.Mark(job_.pod.meta, "main");
      if (plan().elastic)
        job_.pod.meta.annotations["kueue.x-k8s.io/workload-slice-name"] = workload.meta.name;
      if (plan().partial > 0) job_.parallelism = workload.sets[0].assigned;
    }
    for (PodRecord* pod : job_.pods()) {
      if (pod->active() && !pod->gate.empty()) {
        cluster().Ungate(*pod);
        return;
      }
    }
  }

  JobController job_;
  Duration resumes_at_{};
  // The template without what Kueue adds on admission.
  Template queued_pod_;
  // The slices of an elastic job, or else just one.
  std::deque<Workload> workloads_;
};

}  // namespace

std::unique_ptr<Model> MakeJob(Cluster& cluster, const JobPlan& plan) {
  return std::make_unique<JobModel>(cluster, plan);
}

}  // namespace muster::test::jobs
