#pragma once

#include <ucontext.h>

#include "base/event_loop.h"

namespace muster {

// Runs work on a stack of its own but on the caller's thread, so that the work can stop anywhere and go on
// later. The work must have ended before this is destroyed.
class Fiber {
 public:
  Fiber() = default;
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  // These two return when the work yields or ends.
  void Start(Task work);
  void Resume();
  // Call this from the work.
  void Yield();

  // Whether the work has begun and not ended.
  bool busy() const { return work_ != nullptr; }

 private:
  static void Enter();

  Task work_;
  void* stack_ = nullptr;
  ucontext_t inside_{};
  ucontext_t outside_{};
};

}  // namespace muster
