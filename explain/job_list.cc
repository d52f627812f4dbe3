#include "explain/job_list.h"

#include <algorithm>

#include "explain/held_jobs.h"
#include "framework/plugin/accelerators.h"

namespace muster::explain {
namespace {

// The viewer may not see the objects by which the scheduler judges the job, so what that has said counts.
void TakeReportedState(const UnitCopy& copy, const Pod& waiting, v1::Gang& gang) {
  const bool agrees =
      gang.state() == v1::Gang::GATED || copy.reported.empty() || copy.reported == gang.message();
  if (agrees) return;
  gang.set_state(waiting.scheduled.reason.text() == kWaitingForQuota ? v1::Gang::WAITING_FOR_QUOTA
                                                                     : v1::Gang::WAITING);
  gang.set_message(copy.reported);
}

ListedJob ListedJobOf(const UnitCopy& copy, const Accelerators& accelerators) {
  static const Symbol kQueue("muster.sched/queue");
  const Unit& unit = copy.unit;
  ListedJob job{.key = unit.key, .gang = copy.summary, .created_at = INT64_MAX};
  for (const std::vector<PodPtr>* pods : {&unit.ready, &unit.blocked, &unit.placed}) {
    for (const PodPtr& pod : *pods) {
      job.accelerators = std::min(job.accelerators + accelerators.TakenBy(*pod), kMaxAmount);
      job.created_at = std::min(job.created_at, pod->created_at);
      const Symbol* queue = pod->labels.Find(kQueue);
      if (queue != nullptr && job.gang.queue().empty()) job.gang.set_queue(queue->text());
    }
  }
  if (unit.ready.empty() && unit.blocked.empty()) {
    job.gang.set_state(v1::Gang::PLACED);
    job.gang.clear_message();
  } else {
    TakeReportedState(copy, *(unit.ready.empty() ? unit.blocked : unit.ready).front(), job.gang);
  }
  return job;
}

}  // namespace

std::vector<ListedJob> ListJobs(const SchedulerView& view) {
  const Accelerators& accelerators = *view.profiles[0]->accelerators;
  std::vector<ListedJob> jobs;
  view.units.ForEach([&](const QueuedUnit& queued) {
    if (queued.own_members > 0 && !HolderOf(queued, view))
      jobs.push_back(ListedJobOf(CopyOf(queued, view), accelerators));
  });
  for (const HeldJob& job : HeldJobsOf(view))
    jobs.push_back({job.key, SummaryOfHeld(job), job.accelerators, job.created_at});
  view.pods.ForEach([&](const PodPtr& pod) {
    const auto is_its = [&](const auto& profile) {
      return profile->scheduler_name == pod->spec.scheduler_name;
    };
    if (pod->bound() && !pod->terminating && view.units.FindUnitOf(*pod) == nullptr &&
        std::ranges::any_of(view.profiles, is_its))
      jobs.push_back(ListedJobOf(CopyOf(pod, view), accelerators));
  });
  std::ranges::sort(jobs, {}, [](const ListedJob& job) {
    const v1::Gang& gang = job.gang;
    const bool is_planned = gang.position() > 0;
    return std::tuple(gang.state() == v1::Gang::PLACED, !is_planned,
                      is_planned ? std::string_view(gang.queue()) : "", gang.position(),
                      -int64_t{gang.priority()}, job.created_at, std::string_view(gang.namespace_()),
                      std::string_view(gang.name()));
  });
  return jobs;
}

}  // namespace muster::explain
