#include "tests/simulation/jobs/models/job_controller.h"

#include <algorithm>
#include <limits>
#include <tuple>

namespace muster::test::jobs {
namespace {

constexpr Duration kFailureBackoff = std::chrono::seconds(10);

// Writes indexes as the controller does: "0-2,4,5".
std::string IndexRanges(const std::set<int>& indexes) {
  std::string text;
  for (const int first : indexes) {
    if (indexes.contains(first - 1)) continue;
    int last = first;
    while (indexes.contains(last + 1)) ++last;
    text +=
        Cat(text.empty() ? "" : ",", first, last == first ? "" : Cat(last == first + 1 ? "," : "-", last));
  }
  return Quoted(text);
}

}  // namespace

std::string JobSpecJson(const JobPlan& plan, const Template& pod, int parallelism, int completions,
                        bool suspended) {
  const bool per_index = plan.backoff_limit_per_index >= 0;
  return JsonMap(
      {{"parallelism", parallelism},
       {"completions", completions},
       {"suspend", JsonBool(suspended)},
       {"completionMode", Quoted(plan.indexed ? "Indexed" : "NonIndexed")},
       {"backoffLimit", per_index ? std::numeric_limits<int>::max() : plan.backoff_limit},
       {"backoffLimitPerIndex", per_index ? Cat(plan.backoff_limit_per_index) : ""},
       {"maxFailedIndexes", plan.max_failed_indexes >= 0 ? Cat(plan.max_failed_indexes) : ""},
       {"podFailurePolicy", plan.ignores_disruption ? R"({"rules":[{"action":"Ignore","onPodConditions":[)"
                                                      R"({"type":"DisruptionTarget","status":"True"}]}]})"
                                                    : ""},
       {"podReplacementPolicy", Quoted(plan.ignores_disruption ? "Failed" : "TerminatingOrFailed")},
       {"template", pod.Json()}});
}

JobController::JobController(Model& model, Meta job_meta, Template job_pod, int job_parallelism,
                             int completions)
    : meta(std::move(job_meta)),
      pod(std::move(job_pod)),
      parallelism(job_parallelism),
      run(model.plan().name),
      model_(model),
      plan_(model.plan()),
      completions_(completions) {
  pod.meta.Add({{"batch.kubernetes.io/controller-uid", meta.uid},
                {"batch.kubernetes.io/job-name", meta.name},
                {"controller-uid", meta.uid},
                {"job-name", meta.name}});
  if (meta.labels.empty()) meta.labels = pod.meta.labels;
}

int JobController::Wanted() const { return failed_ ? 0 : std::min(parallelism, completions_ - Settled()); }

int JobController::Active() const {
  return static_cast<int>(std::ranges::count_if(pods_, &PodRecord::active));
}

bool JobController::IsReady() const {
  return succeeded_ + std::ranges::count_if(pods_, &PodRecord::is_ready) >=
         std::min(parallelism, completions_);
}

void JobController::Reconcile() {
  uncounted_succeeded_.clear();
  uncounted_failed_.clear();
  int terminating = 0;
  for (PodRecord* member : pods_) {
    // With a podFailurePolicy, a pod is neither judged nor replaced until it has stopped.
    if (plan_.ignores_disruption && member->terminating && !member->gone) {
      ++terminating;
    } else if (!member->active() && !member->counted) {
      Count(*member);
    }
    if (may_work) model_.cluster().Work(*member, plan_.work + member->index % 3 * plan_.stagger);
  }
  const int wanted = suspended ? 0 : Wanted();
  DeleteSurplus(wanted);
  if (Active() + terminating < wanted && model_.cluster().now() >= backoff_ends_) CreateOne();
  Publish();
}

void JobController::Count(PodRecord& ended) {
  ended.counted = true;
  model_.Wake();
  if (ended.succeeded) {
    ++succeeded_;
    if (plan_.indexed) {
      completed_indexes_.insert(ended.index);
    } else {
      uncounted_succeeded_.push_back(Quoted(ended.meta.uid));
    }
  } else {
    backoff_ends_ = model_.cluster().now() + kFailureBackoff;
    model_.WakeAfter(kFailureBackoff);
    if (failed_ || (plan_.ignores_disruption && !ended.disruption.empty())) return;
    uncounted_failed_.push_back(Quoted(ended.meta.uid));
    ++failures_;
    if (plan_.backoff_limit_per_index < 0) {
      failed_ = failures_ > plan_.backoff_limit;
    } else if (++failures_by_index_[ended.index] > plan_.backoff_limit_per_index) {
      failed_indexes_.insert(ended.index);
      failed_ = plan_.max_failed_indexes >= 0 && std::ssize(failed_indexes_) > plan_.max_failed_indexes;
    }
    if (failed_ || failed_indexes_.contains(ended.index)) fatal_loss_ = &ended;
  }
  failed_ |= !failed_indexes_.empty() && Settled() == completions_;
}

void JobController::DeleteSurplus(int wanted) {
  while (Active() > wanted) {
    PodRecord& last = *std::ranges::max(pods_, {}, [](const PodRecord* member) {
      return std::tuple(member->active(), !member->node, !member->ready, member->index);
    });
    // A pod that the controller deletes is no failure.
    last.counted = true;
    model_.cluster().Delete(last);
  }
}

void JobController::CreateOne() {
  int index = static_cast<int>(pods_.size());
  if (plan_.indexed) {
    const auto has_index = [&](const PodRecord* member) {
      return member->index == index &&
             (member->active() || (plan_.ignores_disruption && member->terminating && !member->gone));
    };
    for (index = 0; completed_indexes_.contains(index) || failed_indexes_.contains(index) ||
                    std::ranges::any_of(pods_, has_index);)
      ++index;
  }
  PodRecord member = model_.NewPod(
      pod, Cat(meta.name, plan_.indexed ? Cat("-", index) : "", "-", meta.uid, "x", pods_.size()), &meta,
      index);
  member.runs = {run};
  if (plan_.indexed) {
    const Strings mark = {{"batch.kubernetes.io/job-completion-index", Cat(index)}};
    member.meta.Add(mark, mark);
  }
  if (plan_.backoff_limit_per_index >= 0)
    member.meta.annotations["batch.kubernetes.io/job-index-failure-count"] = Cat(failures_by_index_[index]);
  if (!admit || admit(member)) pods_.push_back(&model_.cluster().Create(std::move(member)));
}

void JobController::Publish() {
  const Cluster& cluster = model_.cluster();
  if (suspended || conditions_.Has("Suspended"))
    conditions_.Set(cluster, "Suspended", suspended, suspended ? "JobSuspended" : "JobResumed");
  if (suspended) {
    start_time_.clear();
  } else if (start_time_.empty()) {
    start_time_ = cluster.Timestamp();
  }
  if (ended()) {
    const char* reason = complete()                 ? "CompletionsReached"
                         : failed_indexes_.empty()  ? "BackoffLimitExceeded"
                         : Settled() < completions_ ? "MaxFailedIndexesExceeded"
                                                    : "FailedIndexes";
    conditions_.Set(cluster, complete() ? "SuccessCriteriaMet" : "FailureTarget", true, reason);
    if (std::ranges::none_of(pods_, &PodRecord::takes_room))
      conditions_.Set(cluster, complete() ? "Complete" : "Failed", true, reason);
  }
  model_.Publish(meta, JobSpecJson(plan_, pod, parallelism, completions_, suspended),
                 JsonMap({{"startTime", Quoted(start_time_)},
                          {"active", Active()},
                          {"ready", Cat(std::ranges::count_if(pods_, &PodRecord::is_ready))},
                          {"succeeded", Cat(succeeded_ - std::ssize(uncounted_succeeded_))},
                          {"failed", Cat(failures_ - std::ssize(uncounted_failed_))},
                          {"completedIndexes", IndexRanges(completed_indexes_)},
                          {"failedIndexes", IndexRanges(failed_indexes_)},
                          {"uncountedTerminatedPods", JsonMap({{"succeeded", JsonList(uncounted_succeeded_)},
                                                               {"failed", JsonList(uncounted_failed_)}})},
                          {"conditions", conditions_.Json()}}));
}

}  // namespace muster::test::jobs
