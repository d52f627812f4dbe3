#pragma once

#include <deque>

#include "base/event_loop.h"

namespace muster::sim {

// An EventLoop whose clock moves only when told to. Single-threaded, Post() included.
class VirtualLoop final : public EventLoop {
 public:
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
  TimePoint now_ = TimePoint(std::chrono::hours(1));
  std::deque<Task> tasks_;
};

}  // namespace muster::sim
