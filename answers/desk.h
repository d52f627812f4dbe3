#pragma once

#include <atomic>
#include <deque>

#include <absl/functional/any_invocable.h>
#include <absl/status/statusor.h>

#include "answers/decision_feed.h"

namespace muster {
struct Books;
class Scheduler;
}  // namespace muster

namespace muster::answers {

// Takes questions from other threads to the scheduling loop, one at a time, and so seldom that they get at
// most a fifth of its time. It outlives the loop's last turn.
class Desk {
 public:
  static constexpr int kMostWaiting = 16;
  static constexpr int kRestPerWork = 4;

  // Called once: on the loop with the books, or on any thread with why it cannot have them.
  using Question = absl::AnyInvocable<void(const absl::StatusOr<const Books*>&)>;

  explicit Desk(EventLoop& loop) : loop_(loop) {}

  // Before the loop runs.
  void Open(Scheduler& scheduler);

  // Any thread. A question whose turn has not come within `patience` is not begun.
  void Ask(Duration patience, Question question);

  DecisionFeed& decisions() { return decisions_; }

 private:
  struct Waiting {
    TimePoint deadline;
    Question question;
  };

  void AnswerNext();

  EventLoop& loop_;
  Scheduler* scheduler_ = nullptr;
  DecisionFeed decisions_;
  std::atomic<int> waiting_count_ = 0;
  std::deque<Waiting> waiting_;
  bool resting_ = false;
  Timer rest_;
};

}  // namespace muster::answers
