#pragma once

#include <algorithm>
#include <cstdint>

#include "base/event_loop.h"

namespace muster {

// How long one unit pauses after failed attempts.
class Backoff {
 public:
  struct Limits {
    Duration initial;
    Duration max;
  };

  // Doubles the backoff. An attempt that took many `steps` also pauses the unit for a few times that long, so
  // that churn cannot keep the loop busy with it.
  void CountMiss(const Limits& limits, TimePoint now, uint64_t steps) {
    constexpr uint64_t kCheapSteps = 50'000;
    // Below this, about 10 ms, a pause would do more harm: others would get the room that the unit waits for.
    constexpr uint64_t kStepsWorthAPause = 500'000;
    costly_ = steps >= kCheapSteps;
    Duration length = limits.initial;
    for (int i = 0; i < failures_ && length < limits.max; ++i)
      length += std::min(length, limits.max - length);
    failures_ = std::min(failures_ + 1, 64);
    end_ = now + std::min<Duration>(length, std::chrono::hours(24 * 365));
    pause_end_ = now + Duration(steps >= kStepsWorthAPause ? steps * 100 : 0);
  }

  // Doubles the backoff, and makes all of it a pause.
  void CountError(const Limits& limits, TimePoint now) {
    // The members of a gang fail one by one, which is one failure of the unit.
    if (now < pause_end_ && pause_end_ == end_) return;
    CountMiss(limits, now, 0);
    pause_end_ = end_;
  }

  void PauseUntil(TimePoint time) { pause_end_ = std::max(pause_end_, time); }

  // A unit that is costly to refuse is not tried on a mere hint before its backoff is over.
  TimePoint deaf_until() const { return costly_ ? end_ : TimePoint(); }
  TimePoint pause_end() const { return pause_end_; }

 private:
  int failures_ = 0;
  bool costly_ = false;
  TimePoint end_;
  TimePoint pause_end_;
};

}  // namespace muster
