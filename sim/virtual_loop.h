#pragma once

#include <deque>

#include "base/event_loop.h"

namespace muster::sim {

// An EventLoop whose clock moves only when told to. Single-threaded, Post() included.
class VirtualLoop final : public EventLoop {
 public:
  // The wall clock starts at 2026-01-01T00:00:00Z by default.
  explicit VirtualLoop(absl::Time start = absl::FromUnixSeconds(1'767'225'600)) : start_(start) {}

  TimePoint Now() const override { return now_; }
  absl::Time WallNow() const override;
  void Post(Task task) override { tasks_.push_back(std::move(task)); }

  // Runs the next task, or else the timers that are due. False if there was nothing to run.
  bool Step();
  // Runs all that is ready, without moving the clock.
  void RunUntilIdle();
  // Moves the clock forward, stopping at each timer on the way.
  void Advance(Duration span);
  // Forgets the posted tasks, as when the process that they belong to is killed.
  void DropTasks() { tasks_.clear(); }

 private:
  static constexpr TimePoint kFirst{std::chrono::hours(1)};

  absl::Time start_;
  TimePoint now_ = kFirst;
  std::deque<Task> tasks_;
};

}  // namespace muster::sim
