#include "base/fiber.h"

#include <sys/mman.h>

#include "base/check.h"

namespace muster {
namespace {

// A main thread has as much. Only the pages that are used take memory.
constexpr size_t kStackBytes = size_t{8} << 20U;
constexpr size_t kGuardBytes = size_t{64} << 10U;

// makecontext can pass only ints to its function.
Fiber*& StartingFiber() {
  thread_local Fiber* fiber = nullptr;
  return fiber;
}

}  // namespace

Fiber::~Fiber() {
  if (stack_ != nullptr) munmap(stack_, kStackBytes);
}

void Fiber::Start(Task work) {
  Check(!busy(), "a fiber does one piece of work at a time");
  if (stack_ == nullptr) {
    stack_ =
        mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    Check(stack_ != MAP_FAILED && mprotect(stack_, kGuardBytes, PROT_NONE) == 0,
          "there is memory for a stack");
  }
  work_ = std::move(work);
  getcontext(&inside_);
  inside_.uc_stack = {.ss_sp = stack_, .ss_size = kStackBytes};
  inside_.uc_link = &outside_;
  makecontext(&inside_, Enter, 0);  // NOLINT(cppcoreguidelines-pro-type-vararg)
  StartingFiber() = this;
  Resume();
}

void Fiber::Resume() { swapcontext(&outside_, &inside_); }

void Fiber::Yield() { swapcontext(&inside_, &outside_); }

void Fiber::Enter() {
  Fiber& fiber = *StartingFiber();
  fiber.work_();
  fiber.work_ = nullptr;
}

}  // namespace muster
