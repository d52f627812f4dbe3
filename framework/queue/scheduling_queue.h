#pragma once

#include <functional>
#include <vector>

#include "framework/config/config.h"
#include "framework/plugin/queue_order.h"
#include "framework/queue/fair_set.h"
#include "framework/queue/per_namespace_queues.h"
#include "framework/queue/wait_index.h"

namespace muster {

// Moves units between the states of UnitState, and yields them in queue order.
//
// A plugin may mark a unit as changed while the loop evaluates it. That wins over Enqueue, Wait and Rest,
// whose reasons are out of date by then.
class SchedulingQueue {
 public:
  // `on_work` is called when TakeChanged, Pop or a Wake method may have something new.
  SchedulingQueue(EventLoop& loop, const SchedulerConfig& config, QueueOrder order, ClusterState& cluster,
                  const HoldLedger& holds, const QuotaSlot& quotas, std::function<void()> on_work);

  // Has the unit assessed again. A committing unit is assessed once its commit has ended.
  void MarkChanged(QueuedUnit& unit);
  // Forgets a unit that is about to be destroyed.
  void Remove(QueuedUnit& unit);

  // These two return the next unit to assess or to decide, now evaluating; null if there is none.
  QueuedUnit* TakeChanged();
  QueuedUnit* Pop();

  // Wakes the next waiting unit that a change can help, if it is ahead of all active ones or `out_of_turn`.
  bool WakeNext(bool out_of_turn);
  // Wakes a waiting unit that is due for a try although nothing is known to help it. Call it at leisure.
  bool WakeForRefresh();

  // The evaluation ends in one of the following five. `conditions_of_blocked` is what the members that cannot
  // be tried wait for.
  void Enqueue(QueuedUnit& unit, std::vector<WaitCondition> conditions_of_blocked);
  // The unit waits until something may help it, or it has waited the longest time. It is unschedulable if
  // `wait` has a shape, and else incomplete.
  void Wait(QueuedUnit& unit, WaitIndex::Wait wait);
  // Leaves the unit incomplete or placed until it changes.
  void Rest(QueuedUnit& unit, UnitState state);
  // The unit pauses, as it has been assessed, until ReturnSetAside.
  void SetAside(QueuedUnit& unit);
  void BeginCommit(QueuedUnit& unit, uint64_t commit);

  void ReturnSetAside();
  // Returns false, changing nothing, if the unit is not in this commit.
  bool EndCommit(QueuedUnit& unit, uint64_t commit, bool binding);

  // These two set the unit's backoff after a failed attempt; see Backoff.
  void CountMiss(QueuedUnit& unit, uint64_t steps);
  void CountError(QueuedUnit& unit) { unit.backoff_.CountError(limits_, loop_.Now()); }
  // Call this when a pod has changed or the queue has emptied. It resets the detection of busy loops.
  void NoteProgress() { misses_.clear(); }
  // Spaces out the assessments of a large gang that cannot be tried, as while it is being created or deleted.
  void DelayAssessment(QueuedUnit& unit) const;

  bool empty() const { return active_.empty(); }
  // Returns the unit that Pop would, or null.
  const Unit* next() const { return empty() ? nullptr : &active_.First()->unit; }
  // The active units and those in backoff, numbered by arrival.
  const PerNamespaceQueues& by_namespace() const { return by_namespace_; }
  const QueueOrder& order() const { return order_; }
  WaitIndex& waits() { return waits_; }

 private:
  struct UnitOf {
    const Unit& operator()(const QueuedUnit* queued) const { return queued->unit; }
  };

  void MoveTo(QueuedUnit& unit, UnitState state);
  void LeaveState(QueuedUnit& unit);
  void BecomeChanged(QueuedUnit& unit);
  void Push(QueuedUnit& unit);
  void RefreshAfter(QueuedUnit& unit, Duration delay, bool is_routine);

  EventLoop& loop_;
  Backoff::Limits limits_;
  Duration max_wait_;
  QueueOrder order_;
  std::function<void()> on_work_;
  absl::btree_map<uint64_t, QueuedUnit*> changed_;  // Keyed by Unit::arrival.
  uint64_t last_taken_ = 0;
  FairSet<QueuedUnit, UnitOf> active_;
  FairSet<QueuedUnit, UnitOf> to_refresh_;
  absl::btree_map<uint64_t, QueuedUnit*> set_aside_;
  PerNamespaceQueues by_namespace_;
  WaitIndex waits_;
  absl::flat_hash_map<const QueuedUnit*, int> misses_;
};

}  // namespace muster
