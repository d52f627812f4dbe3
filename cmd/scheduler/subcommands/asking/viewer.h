#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "explain/answer.h"
#include "framework/loop/scheduler.h"

namespace muster {

// A scheduler that only watches, with a user's rights, and answers from what it sees. It lacks the leader's
// reservations. Its loop does not run again once it is destroyed.
class Viewer final : private ApiServer {
 public:
  struct Options {
    // If this is set, only that namespace is watched, and no nodes.
    std::string ns;
    // Called when it has first read all that it may, and whenever it loses or regains the list of pods.
    std::function<void(const absl::Status&)> on_ready;
    std::function<void()> on_change;
  };

  Viewer(const SchedulerConfig& config, EventLoop& loop, ApiServer& api, Options options);

  // Call it in a task of its own. The answer's caveats name what the user may not list.
  v1::Answer Answer(const v1::Question& question);

 private:
  void Announce();
  void OnListed(const ResourceType& type);
  void OnWithheld(const ResourceType& type, const std::string& why, bool was_listed);
  void Watch(WatchSpec spec, WatchHandler handler) override;
  void Send(ApiRequest request, ReplyHandler on_reply) override {
    api_.Send(std::move(request), std::move(on_reply));
  }

  EventLoop& loop_;
  ApiServer& api_;
  Options options_;
  std::set<std::string> hidden_;  // The plural names of the kinds that the user may not list.
  absl::Status pods_status_;
  Scheduler scheduler_;
};

}  // namespace muster
