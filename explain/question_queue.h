#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>

#include <absl/functional/any_invocable.h>
#include <absl/status/statusor.h>

#include "explain/decision_feed.h"

namespace muster {
struct SchedulerView;
class Scheduler;
}  // namespace muster

namespace muster::explain {

// Takes questions from other threads to the scheduling loop, one at a time, and so seldom that they get at
// most a fifth of its time in a burst, and a tenth in the long run. Callers take turns. It outlives the
// loop's last turn.
class QuestionQueue {
 public:
  // A further question displaces the newest one of the caller who has the most, which may be itself.
  static constexpr size_t kMaxWaiting = 16;
  static constexpr int kRestPerWork = 4;
  static constexpr int kTimePerWork = 10;
  // Questions may use the share of so much idle time later.
  static constexpr Duration kMaxSavedTime = std::chrono::seconds(10);

  // A question is called once: on the loop with the view, or on any thread with the reason there is none.
  using Question = absl::AnyInvocable<void(const absl::StatusOr<const SchedulerView*>&)>;

  explicit QuestionQueue(EventLoop& loop) : loop_(loop) {}

  // Call this before the loop runs.
  void Open(Scheduler& scheduler);

  // Any thread may call this. A question whose turn has not come within `patience` is not begun.
  void Ask(std::string caller, Duration patience, Question question);

  DecisionFeed& decisions() { return decisions_; }

 private:
  struct Waiting {
    std::string caller;
    TimePoint deadline;
    Question question;
  };

  std::optional<Waiting> TakeNext();
  void AnswerNext();

  EventLoop& loop_;
  Scheduler* scheduler_ = nullptr;
  DecisionFeed decisions_;
  std::mutex mutex_;
  // The mutex guards these two.
  std::deque<Waiting> waiting_;
  bool busy_ = false;  // Whether a call of AnswerNext() is to come.
  std::string last_caller_;
  TimePoint booked_until_ = TimePoint::min();
  Timer rest_;
};

}  // namespace muster::explain
