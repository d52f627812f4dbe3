#include "explain/held_jobs.h"

#include <algorithm>

#include "base/text.h"

namespace muster::explain {

std::vector<HeldJob> HeldJobsOf(const SchedulerView& view) {
  std::vector<HeldJob> jobs;
  if (const QueueManager* manager = view.queue_manager())
    manager->ForEachHeld([&](const HeldJob& job) { jobs.push_back(job); });
  std::ranges::sort(jobs, {}, [](const HeldJob& job) {
    return std::tuple(job.plan_note.empty(), -int64_t{job.priority}, job.created_at,
                      std::string_view(job.key));
  });
  return jobs;
}

std::optional<HeldJob> HolderOf(const QueuedUnit& queued, const SchedulerView& view) {
  const auto is_held = [](const auto& entry) {
    return entry.second.pod->stand_in || !entry.second.pod->spec.gates.empty();
  };
  if (view.queue_manager() == nullptr || !std::ranges::all_of(queued.members, is_held)) return std::nullopt;
  return view.queue_manager()->HolderOf(*queued.members.begin()->second.pod);
}

v1::Gang SummaryOfHeld(const HeldJob& job) {
  v1::Gang summary;
  summary.set_namespace_(job.ns.text());
  summary.set_name(job.name);
  summary.set_state(v1::Gang::HELD);
  summary.set_message(RepairedUtf8(job.message));
  summary.set_priority(job.priority);
  summary.set_minimum(Count32(job.pods));
  summary.set_members(Count32(job.pods));
  summary.set_queue(job.queue);
  ShowPlanNote(job.plan_note, summary);
  return summary;
}

UnitCopy CopyOf(const HeldJob& job, const SchedulerView& view) {
  UnitCopy subject{.unit = {.key = job.key}, .profile = view.profiles[0].get()};
  if (const QueuedUnit* queued = view.units.Find(job.key)) {
    subject = CopyOf(*queued, view);
  } else if (const std::vector<PodPtr> stand_ins = view.queue_manager()->StandInsOf(job);
             !stand_ins.empty()) {
    QueuedUnit imagined;
    view.units.Imagine(stand_ins, imagined);
    subject = CopyOf(imagined, view);
  }
  subject.summary = SummaryOfHeld(job);
  subject.reported.clear();
  return subject;
}

}  // namespace muster::explain
