#include "sim/virtual_loop.h"

namespace muster::sim {

absl::Time VirtualLoop::WallNow() const {
  constexpr int64_t kEpochSeconds = 1'767'222'000;  // The clock starts at 2026-01-01T00:00:00Z.
  return absl::FromUnixSeconds(kEpochSeconds) + absl::FromChrono(now_.time_since_epoch());
}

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
