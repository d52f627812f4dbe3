#pragma once

#include <deque>
#include <string>

#include "base/event_loop.h"
#include "framework/model/node.h"
#include "framework/model/pod.h"
#include "proto/api_server.h"

namespace muster {

// Writes Events about pods and nodes, a few at a time and at the lowest priority. Under load they are
// delayed. They are dropped, and counted, only beyond the queue's limit or after repeated failures.
class EventRecorder {
 public:
  // The constant fields of an Event, with upstream's values.
  struct Kind {
    std::string_view type;
    std::string_view reason;
    std::string_view action;
  };
  static constexpr Kind kScheduled{"Normal", "Scheduled", "Binding"};
  static constexpr Kind kFailedScheduling{"Warning", "FailedScheduling", "Scheduling"};

  static constexpr size_t kDefaultLimit = 100'000;

  EventRecorder(EventLoop& loop, ApiServer& api, std::string instance, size_t limit = kDefaultLimit)
      : loop_(loop), api_(api), instance_(std::move(instance)), limit_(limit) {}

  // `kind` must outlive the recorder. The reporter is the scheduler of `related`, or else of `pod`.
  void Record(const Kind& kind, const Pod& pod, std::string_view note, PodPtr related = nullptr);
  void Record(const Kind& kind, const Node& node, const Symbol& reporter, std::string_view note);

  bool idle() const { return queue_.empty() && in_flight_ == 0; }
  uint64_t dropped() const { return dropped_; }

 private:
  // A queued event, which is far smaller than the Event object that it becomes.
  struct Entry {
    const Kind* kind = nullptr;
    Symbol reporter;
    Symbol ns;  // Empty for a node.
    Symbol note;
    int failures = 0;
    int64_t unix_nanos = 0;
    std::string name;
    std::string uid;
    std::string version;
    PodPtr related;
  };

  void Enqueue(Entry entry, std::string_view note);
  Object ToEvent(const Entry& entry) const;
  void Pump();
  void OnReply(Entry entry, const ApiReply& reply);
  void Drop(std::string_view why);

  EventLoop& loop_;
  ApiServer& api_;
  std::string instance_;
  size_t limit_;
  std::deque<Entry> queue_;
  size_t in_flight_ = 0;
  int64_t last_unix_nanos_ = 0;
  Timer pause_;
  uint64_t dropped_ = 0;
  TimePoint next_warning_;
};

}  // namespace muster
