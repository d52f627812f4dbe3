#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "base/event_loop.h"

namespace muster::service {

// Remembers the answers to one kind of question to the API server, asks once for all who want the same, and
// bounds the wait, the questions under way and its own size. An expired answer is never used. Lives on one
// loop, and outlives the questions' replies or the loop's last turn.
template <typename Answer>
class AnswerCache {
 public:
  static constexpr Duration kPatience = std::chrono::seconds(4);
  static constexpr Duration kFailureLifetime = std::chrono::seconds(1);
  static constexpr size_t kMaxUnanswered = 32;
  static constexpr size_t kMaxEntries = 1024;

  using Outcome = absl::StatusOr<Answer>;
  using Done = std::function<void(const Outcome&)>;
  using Lifetime = std::function<Duration(const Answer&)>;

  AnswerCache(EventLoop& loop, Lifetime lifetime) : loop_(loop), lifetime_(std::move(lifetime)) {}

  // Calls `done` once, perhaps at once. ResourceExhausted says that too much is being asked.
  void Get(const std::string& key, const std::function<void(Done)>& ask, Done done) {
    if (const auto found = open_.find(key); found != open_.end()) {
      found->second.waiters.push_back(std::move(done));
    } else if (const auto kept = known_.find(key);
               kept != known_.end() && loop_.Now() < kept->second.expiry) {
      done(Outcome(kept->second.outcome));
    } else if (unanswered_ >= kMaxUnanswered) {
      done(absl::ResourceExhaustedError("too many reviews are under way"));
    } else {
      Question& question = open_[key];
      question.waiters.push_back(std::move(done));
      question.deadline = loop_.After(kPatience, [this, key] {
        Settle(key, absl::DeadlineExceededError("the API server did not answer in time"));
      });
      ++unanswered_;
      ask([this, key](const Outcome& outcome) {
        --unanswered_;
        Settle(key, outcome);
      });
    }
  }

 private:
  struct Question {
    std::vector<Done> waiters;
    Timer deadline;
  };
  struct Entry {
    Outcome outcome;
    TimePoint expiry;
  };

  void Settle(const std::string& key, const Outcome& outcome) {
    const TimePoint now = loop_.Now();
    if (known_.size() >= kMaxEntries) {
      std::erase_if(known_, [now](const auto& entry) { return entry.second.expiry <= now; });
      if (known_.size() >= kMaxEntries) known_.clear();
    }
    known_[key] = {.outcome = outcome,
                   .expiry = now + (outcome.ok() ? lifetime_(*outcome) : kFailureLifetime)};
    if (const auto question = open_.extract(key)) {
      for (const Done& done : question.mapped().waiters) done(outcome);
    }
  }

  EventLoop& loop_;
  Lifetime lifetime_;
  std::map<std::string, Question> open_;
  std::map<std::string, Entry> known_;
  size_t unanswered_ = 0;  // With those that nobody waits for any longer.
};

}  // namespace muster::service
