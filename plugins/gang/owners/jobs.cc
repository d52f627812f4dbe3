#include "plugins/gang/owners/jobs.h"

#include <algorithm>

#include <absl/strings/str_split.h>

#include "base/text.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "proto/entries.h"
#include "proto/kinds/kinds.h"

namespace muster::gang {
namespace {

// Counts the indexes in a list such as "1,3-5".
int64_t CountIndexes(const std::string& list) {
  int64_t count = 0;
  for (const absl::string_view range : absl::StrSplit(list, ',', absl::SkipEmpty())) {
    const std::pair<absl::string_view, absl::string_view> ends = absl::StrSplit(range, '-');
    const int64_t first = std::clamp<int64_t>(ParseInt64(FromAbsl(ends.first)).value_or(0), 0, INT32_MAX);
    count +=
        std::clamp<int64_t>(ParseInt64(FromAbsl(ends.second)).value_or(first), first, INT32_MAX) - first + 1;
  }
  return count;
}

// The first rule that matches a pod decides. A deleted pod's exit code is not known, so a rule on exit codes
// counts if it could fail the Job for SIGTERM or SIGKILL.
Job::OnDisruption OnDisruptionOf(const k8s::JobSpec& spec) {
  for (const k8s::PodFailureRule& rule : spec.pod_failure_policy().rules()) {
    const bool on_condition = std::ranges::any_of(rule.on_pod_conditions(), [](const auto& pattern) {
      return pattern.type() == "DisruptionTarget" && (pattern.status().empty() || pattern.status() == "True");
    });
    const bool on_signal =
        rule.has_on_exit_codes() && std::ranges::any_of(std::array{137, 143}, [&](int code) {
          return (std::ranges::count(rule.on_exit_codes().values(), code) > 0) ==
                 (rule.on_exit_codes().operator_() == "In");
        });
    if (on_condition && rule.action() == "Ignore") return Job::OnDisruption::kIgnore;
    if ((on_condition || on_signal) && rule.action() != "Ignore")
      return rule.action() == "Count" ? Job::OnDisruption::kCount : Job::OnDisruption::kFail;
  }
  return Job::OnDisruption::kCount;
}

Job JobFromWire(const k8s::Job& wire) { return Job(wire); }
OwnerObject CronJobFromWire(const k8s::CronJob& wire) { return {wire.metadata(), ""}; }

}  // namespace

Job::Job(const k8s::Job& wire)
    : OwnerObject(wire.metadata(),
                  Cat(wire.metadata().generation(), wire.spec().suspend() ? "/suspended/" : "/",
                      wire.spec().parallelism(), "/", wire.spec().completions(), "/",
                      wire.status().SerializeAsString())),
      size(owners::JobSize::Of(wire.spec())),
      done(int64_t{wire.status().succeeded()} + wire.status().uncounted_terminated_pods().succeeded_size() +
           CountIndexes(wire.status().failed_indexes())),
      suspended(wire.spec().suspend()),
      failures(int64_t{wire.status().failed()} + wire.status().uncounted_terminated_pods().failed_size()),
      backoff_limit(wire.spec().backoff_limit()),
      on_disruption(OnDisruptionOf(wire.spec())) {
  for (const k8s::JobStatus::Condition& condition : wire.status().conditions()) {
    if (condition.status() != "True") continue;
    complete = complete || condition.type() == "Complete" || condition.type() == "SuccessCriteriaMet";
    failed = failed || condition.type() == "Failed" || condition.type() == "FailureTarget";
  }
  if (wire.spec().has_backoff_limit_per_index()) {
    backoff_limit_per_index = wire.spec().backoff_limit_per_index();
    if (!wire.spec().has_backoff_limit()) backoff_limit = INT32_MAX;
  }
  // The start time may be seen after the first pods. Only an edit, such as a resume, makes it differ from the
  // creation.
  const int64_t start = wire.status().has_start_time() ? wire.status().start_time().seconds()
                        : edited                       ? 0
                                                       : created_at;
  if (wire.spec().has_active_deadline_seconds() && !suspended && start > 0)
    deadline = start + std::clamp<int64_t>(wire.spec().active_deadline_seconds(), 0, INT32_MAX);
  if (const std::string* label = FindEntry(wire.metadata().labels(), Keys().job_set_attempt.text()))
    attempt = Symbol(*label);
  if (!failed && Wanted(0) > 0) NameGangs(wire.spec().template_().metadata());
}

Jobs::Jobs(OwnerIndex& index)
    : jobs_(index, kJobs, JobFromWire), cron_jobs_(index, kCronJobs, CronJobFromWire) {}

std::string Jobs::RunOf(const Pod& pod) const {
  return pod.controller && jobs_.IsKindOf(*pod.controller) ? pod.controller->uid.text() : "";
}

void Jobs::Read(const RunContext& context, Run& run) const {
  const Pod& pod = context.pod(run.members.front());
  const Job* job = jobs_.Find(pod.ns, pod.controller);
  if (job == nullptr) return;
  run.Know(Run::Knowledge::kExact, jobs_, *job);
  run.done = job->done;
  run.once_at_most = std::min(run.once_at_most, job->size.completions.value_or(INT64_MAX));
  // A Job that has lost pods has run, whoever else was in its gang then.
  if (job->failures > 0) run.once_at_most = INT64_MAX;
  if (job->suspended) run.Halt("is suspended");
  if (job->failed) run.Halt("has failed");
  Role& role = run.AddOnlyRole(job->Wanted(std::ssize(run.members)));
  if (pod.labels.Find(Keys().completion_index) != nullptr) role.index_label = Keys().completion_index;
}

std::string Jobs::WhyItWouldFail(const Job& job, std::span<const Pod* const> pods) {
  if (job.on_disruption == Job::OnDisruption::kIgnore) return "";
  std::string rule = "a first podFailurePolicy rule with action Ignore on the pod condition DisruptionTarget";
  if (job.on_disruption == Job::OnDisruption::kFail) return rule;
  if (const int64_t failures = job.failures + std::ssize(pods); failures > job.backoff_limit)
    return Cat("a backoffLimit of at least ", failures, ", or ", rule);
  for (const Pod* pod : pods) {
    const int64_t before = IntValueOf(pod->annotations, Keys().index_failures).value_or(0);
    if (job.backoff_limit_per_index && before >= *job.backoff_limit_per_index)
      return Cat("a backoffLimitPerIndex above ", before, ", or ", rule);
  }
  return "";
}

}  // namespace muster::gang
