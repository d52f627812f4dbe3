#pragma once

#include <vector>

#include "framework/loop/pod_reporter.h"
#include "framework/queue/queued_unit.h"

namespace muster {

// Decides when a unit's rejections are shown. A gang's message changes with every member that arrives and
// every node that frees up, and each change is a write for each member. So the rewrites that tell little,
// because only numbers change or nothing prompted the try, share a rate that does not grow with the backlog.
class ReportPacer {
 public:
  ReportPacer(EventLoop& loop, PodReporter& reporter) : loop_(loop), reporter_(reporter) {}

  // Shows the rejections at once, unless the unit was reported a moment ago. They replace any pending ones.
  void ReportSoon(QueuedUnit& unit, std::vector<Rejection> rejections);
  // Shows the rejections once the unit has been quiet for a moment, so that a gang that is being created
  // causes no writes.
  void ReportWhenSettled(QueuedUnit& unit, std::vector<Rejection> rejections);
  // Drops the unit's rejections that have not been shown yet.
  void Discard(const QueuedUnit& unit);
  void Forget(const QueuedUnit& unit) { reports_.erase(&unit); }

 private:
  struct Report {
    std::vector<Rejection> pending;
    TimePoint pending_since;
    TimePoint next;
    Verdict::Code shown_code = Verdict::Code::kSuccess;
    TimePoint next_for_numbers;
    // When the shared rate lets the pending rejections be shown, if they have a place in it.
    std::optional<TimePoint> booked;
    Timer timer;
  };

  void Schedule(QueuedUnit& unit, std::vector<Rejection> rejections, Duration settle);
  // Returns when the shared rate allows so many more writes.
  TimePoint Book(size_t writes);
  void Flush(QueuedUnit& unit);

  EventLoop& loop_;
  PodReporter& reporter_;
  TimePoint booked_until_;
  absl::flat_hash_map<const QueuedUnit*, Report> reports_;
};

}  // namespace muster
