#include "base/thread_loop.h"

#include <absl/time/clock.h>

namespace muster {

absl::Time ThreadLoop::WallNow() const { return absl::Now(); }

void ThreadLoop::Post(Task task) {
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  if (tasks_.size() == 1) posted_.notify_one();
}

void ThreadLoop::Run() {
  running_ = true;
  std::vector<Task> batch;
  while (running_) {
    {
      std::unique_lock lock(mutex_);
      const auto has_work = [this] { return !tasks_.empty(); };
      if (const auto deadline = NextDeadline()) {
        posted_.wait_until(lock, *deadline, has_work);
      } else {
        posted_.wait(lock, has_work);
      }
      batch.swap(tasks_);
    }
    for (Task& task : batch) std::exchange(task, nullptr)();
    batch.clear();
    if (running_) RunTimers(Now());
  }
}

void ThreadLoop::Stop() {
  Post([this] { running_ = false; });
}

}  // namespace muster
