#include "framework/queue/unit_queue.h"

#include <algorithm>

namespace muster {

bool UnitQueue::Order::operator()(const QueuedUnit* a, const QueuedUnit* b) const {
  if (sort->Less(a->unit, b->unit)) return true;
  return !sort->Less(b->unit, a->unit) && a->arrival < b->arrival;
}

UnitQueue::UnitQueue(EventLoop& loop, const QueueSortPlugin& sort, Backoff backoff,
                     std::function<void()> on_ready)
    : loop_(loop),
      limits_(backoff),
      on_ready_(std::move(on_ready)),
      active_(Order{&sort}),
      backoff_(Order{&sort}) {}

void UnitQueue::Push(QueuedUnit& unit) {
  const TimePoint now = loop_.Now();
  if ((now >= unit.backoff_until || unit.unit.half_bound()) && now >= unit.not_before) {
    unit.line = QueuedUnit::Line::kActive;
    active_.insert(&unit);
    unit.meter.Enter(UnitMeter::Queue::kActive);
    return;
  }
  unit.meter.Enter(UnitMeter::Queue::kBackoff);
  const bool paused = now < unit.not_before;
  if (!paused) {
    unit.line = QueuedUnit::Line::kBackoff;
    backoff_.insert(&unit);
  }
  unit.timer = loop_.After((paused ? unit.not_before : unit.backoff_until) - now, [this, &unit] {
    Remove(unit);
    Push(unit);
    on_ready_();
  });
}

void UnitQueue::Remove(QueuedUnit& unit) {
  if (unit.line == QueuedUnit::Line::kActive) active_.erase(&unit);
  if (unit.line == QueuedUnit::Line::kBackoff) backoff_.erase(&unit);
  unit.line = QueuedUnit::Line::kNone;
  unit.timer.Cancel();
}

QueuedUnit* UnitQueue::Pop() {
  if (empty()) return nullptr;
  const bool early = active_.empty() || (!backoff_.empty() && (*backoff_.begin())->unit.priority >
                                                                  (*active_.begin())->unit.priority);
  auto& line = early ? backoff_ : active_;
  QueuedUnit* unit = line.extract(line.begin()).value();
  unit->line = QueuedUnit::Line::kNone;
  unit->timer.Cancel();
  return unit;
}

void UnitQueue::CountMiss(QueuedUnit& unit, uint64_t steps) {
  constexpr uint64_t kCheap = 50'000;
  unit.costly = steps >= kCheap;
  Duration backoff = limits_.initial;
  for (int i = 0; i < unit.failures && backoff < limits_.max; ++i)
    backoff += std::min(backoff, limits_.max - backoff);
  unit.failures = std::min(unit.failures + 1, 64);
  unit.backoff_until = loop_.Now() + std::min<Duration>(backoff, std::chrono::hours(24 * 365));
  unit.not_before = loop_.Now() + Duration(unit.costly ? steps * 100 : 0);
}

void UnitQueue::DiscountWake(QueuedUnit& unit) {
  if (unit.costly) unit.not_before = std::max(unit.not_before, unit.backoff_until);
}

void UnitQueue::CountError(QueuedUnit& unit) {
  // The members of one gang fail one by one, which is one failure of the unit.
  if (loop_.Now() < unit.not_before && unit.not_before == unit.backoff_until) return;
  CountMiss(unit, 0);
  unit.not_before = unit.backoff_until;
}

}  // namespace muster
