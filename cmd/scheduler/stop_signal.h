#pragma once

#include <functional>
#include <thread>

namespace muster {

// While it lives, the first SIGTERM or SIGINT calls `on_stop` on a thread of its own, and a second ends the
// process at once with code 1. One for each process.
class StopSignal {
 public:
  explicit StopSignal(std::function<void()> on_stop);
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

 private:
  std::thread waiter_;
};

}  // namespace muster
