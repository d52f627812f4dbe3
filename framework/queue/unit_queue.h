#pragma once

#include <functional>
#include <set>

#include "framework/queue/queued_unit.h"

namespace muster {

// The order in which units are tried, and their backoff.
//
// A unit in backoff lets others of its priority or above go first, and no more than that: room that it was
// woken for must not go to a lower priority, and an idle scheduler has no reason to wait. Only a pause, as
// after an error, keeps a unit out altogether. A half-bound gang knows pauses, and no backoff.
class UnitQueue {
 public:
  struct Backoff {
    Duration initial;
    Duration max;
  };

  // `on_ready` is called when a timer makes a unit poppable.
  UnitQueue(EventLoop& loop, const QueueSortPlugin& sort, Backoff backoff, std::function<void()> on_ready);

  // The unit is in no line, and does not change until it is popped or removed.
  void Push(QueuedUnit& unit);
  // Also ends the unit's timer.
  void Remove(QueuedUnit& unit);
  // Null if none can be tried now.
  QueuedUnit* Pop();
  bool empty() const { return active_.empty() && backoff_.empty(); }

  // Doubles the unit's backoff. One that took many `steps` to refuse also pauses for a few times that long,
  // so that churn cannot keep the loop on it.
  void CountMiss(QueuedUnit& unit, uint64_t steps);
  // The unit is woken on a mere hint, which is not worth a costly attempt before its backoff has run out.
  static void DiscountWake(QueuedUnit& unit);
  // Doubles the unit's backoff, all of which is a pause.
  void CountError(QueuedUnit& unit);

 private:
  struct Order {
    bool operator()(const QueuedUnit* a, const QueuedUnit* b) const;
    const QueueSortPlugin* sort;
  };

  EventLoop& loop_;
  Backoff limits_;
  std::function<void()> on_ready_;
  std::set<QueuedUnit*, Order> active_;
  std::set<QueuedUnit*, Order> backoff_;
};

}  // namespace muster
