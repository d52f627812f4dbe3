#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/simulation/jobs/models/model.h"

namespace muster::test::jobs {

// Kubernetes' Job controller, for one Job. The limits and the completion mode are those of the job's plan.
class JobController {
 public:
  JobController(Model& model, Meta job_meta, Template job_pod, int job_parallelism, int completions);

  void Reconcile();

  // How many pods it would run if it were not suspended.
  int Wanted() const;
  // Completions that succeeded, or failed for good.
  int Settled() const { return succeeded_ + static_cast<int>(failed_indexes_.size()); }
  int Active() const;
  // What a JobSet calls ready.
  bool IsReady() const;
  bool complete() const { return succeeded_ >= completions_; }
  bool failed() const { return failed_; }
  bool ended() const { return complete() || failed_; }
  const std::vector<PodRecord*>& pods() const { return pods_; }
  const PodRecord* fatal_loss() const { return fatal_loss_; }

  Meta meta;
  Template pod;
  int parallelism;
  bool suspended = false;
  // Pods that are Ready do not start their work while this is false.
  bool may_work = true;
  std::string run;
  // A webhook. It may change a new pod, and refuses it by returning false.
  std::function<bool(PodRecord&)> admit;

 private:
  void Count(PodRecord& ended);
  void DeleteSurplus(int wanted);
  void CreateOne();
  void Publish();

  Model& model_;
  const JobPlan& plan_;
  int completions_;
  std::vector<PodRecord*> pods_;
  int succeeded_ = 0;
  int failures_ = 0;
  std::set<int> completed_indexes_;
  std::set<int> failed_indexes_;
  std::map<int, int> failures_by_index_;
  // The status lists a pod's UID for one pass before it counts the pod.
  std::vector<std::string> uncounted_succeeded_;
  std::vector<std::string> uncounted_failed_;
  Duration backoff_ends_{};
  bool failed_ = false;
  const PodRecord* fatal_loss_ = nullptr;
  Conditions conditions_;
  std::string start_time_;
};

// The spec of a Job, or of a template for Jobs.
std::string JobSpecJson(const JobPlan& plan, const Template& pod, int parallelism, int completions,
                        bool suspended = false);

}  // namespace muster::test::jobs
