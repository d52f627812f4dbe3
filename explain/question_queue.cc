#include "explain/question_queue.h"

#include <algorithm>

#include "base/largest_holder.h"
#include "base/metrics.h"
#include "explain/places.h"
#include "explain/unit_copy.h"
#include "framework/loop/scheduler.h"
#include "framework/placement/decision.h"

namespace muster::explain {
namespace {

const metrics::Histogram kQuestionSeconds =
    metrics::Histograms("muster_question_duration_seconds",
                        "Time that a question took on the scheduling loop.", {},
                        metrics::Exponential(0.001, 4, 7))
        .With();
const metrics::Counter kTurnedAway =
    metrics::Counters("muster_questions_turned_away_total",
                      "Questions that found the line full, or whose deadline passed in it.")
        .With();

v1::Decision Describe(const ClusterState& cluster, const Unit& unit, const Profile& profile,
                      const Decision& decision) {
  Gang lone;
  if (!unit.gang) lone.Add({.pod = unit.ready[0]});
  const Gang& gang = unit.gang ? *unit.gang : lone;
  Plan nominated;
  for (const auto& [pod, node] : decision.nominations) {
    if (!node.empty()) nominated.push_back({.pod = pod, .node_name = node});
  }
  v1::Decision described;
  described.set_namespace_(gang.members[0].pod->ns.text());
  described.set_name(NameOf(unit));
  described.set_lone_pod(!unit.gang);
  described.set_outcome(!decision.plan.empty() ? v1::Decision::PLACED
                        : nominated.empty()    ? v1::Decision::WAITS
                                               : v1::Decision::NOMINATED);
  ListSeats(cluster, profile, gang, decision.plan.empty() ? nominated : decision.plan, false,
            *described.mutable_seats());
  if (!decision.rejections.empty())
    described.set_message(WithoutTitle(decision.rejections[0].message.text(), unit));
  return described;
}

}  // namespace

void QuestionQueue::Open(Scheduler& scheduler) {
  scheduler_ = &scheduler;
  scheduler.OnDecision([this](const Unit& unit, const Profile& profile, const Decision& decision) {
    // With no ready member, room was only held for those to come.
    if (decisions_.has_readers() && !unit.ready.empty())
      decisions_.Publish(Describe(scheduler_->View()->cluster, unit, profile, decision));
  });
}

void QuestionQueue::Ask(std::string caller, Duration patience, Question question) {
  Question displaced;
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back({std::move(caller), loop_.Now() + patience, std::move(question)});
    if (waiting_.size() > kMaxWaiting) {
      const auto newest = FirstOfLargestHolder(waiting_.rbegin(), waiting_.rend(), &Waiting::caller);
      displaced = std::move(newest->question);
      waiting_.erase(std::next(newest).base());
    }
    if (!std::exchange(busy_, true)) loop_.Post([this] { AnswerNext(); });
  }
  if (!displaced) return;
  kTurnedAway.Add();
  displaced(absl::ResourceExhaustedError("too many questions are waiting; ask again later"));
}

std::optional<QuestionQueue::Waiting> QuestionQueue::TakeNext() {
  const std::scoped_lock lock(mutex_);
  busy_ = !waiting_.empty();
  if (!busy_) return std::nullopt;
  // The caller who had the last turn goes to the end of the line.
  std::deque<Waiting> behind;
  for (Waiting& each : std::exchange(waiting_, {}))
    (each.caller == last_caller_ ? behind : waiting_).push_back(std::move(each));
  std::ranges::move(behind, std::back_inserter(waiting_));
  Waiting next = std::move(waiting_.front());
  waiting_.pop_front();
  last_caller_ = next.caller;
  return next;
}

void QuestionQueue::AnswerNext() {
  std::optional<Waiting> next = TakeNext();
  if (!next) return;
  const TimePoint began = loop_.Now();
  if (began > next->deadline) {
    kTurnedAway.Add();
    next->question(absl::DeadlineExceededError("the question's turn did not come in time"));
  } else if (const std::optional<SchedulerView> view = scheduler_->View()) {
    next->question(&*view);
    kQuestionSeconds.Observe(loop_.Now() - began);
  } else {
    next->question(absl::UnavailableError("the scheduler has not read the cluster yet"));
  }
  const Duration work = loop_.Now() - began;
  booked_until_ = std::max(booked_until_, began - kMaxSavedTime) + (kTimePerWork * work);
  rest_ = loop_.After(std::max(kRestPerWork * work, booked_until_ - loop_.Now()), [this] { AnswerNext(); });
}

}  // namespace muster::explain
