#include "sim/virtual_loop.h"

namespace muster::sim {

absl::Time VirtualLoop::WallNow() const { return start_ + absl::FromChrono(now_ - kFirst); }

bool VirtualLoop::Step() {
  if (!tasks_.empty()) {
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    task();
    return true;
  }
  const auto deadline = NextDeadline();
  if (!deadline || *deadline > now_) return false;
  RunTimers(now_);
  return true;
}

void VirtualLoop::RunUntilIdle() {
  while (Step()) {
  }
}

void VirtualLoop::Advance(Duration span) {
  const TimePoint end = now_ + span;
  RunUntilIdle();
  for (auto deadline = NextDeadline(); deadline && *deadline <= end; deadline = NextDeadline()) {
    now_ = *deadline;
    RunUntilIdle();
  }
  now_ = end;
}

}  // namespace muster::sim
