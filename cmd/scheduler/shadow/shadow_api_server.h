#pragma once

#include "cmd/scheduler/shadow/pod_comparison.h"
#include "framework/loop/scheduler.h"

namespace muster {

// The cluster as --shadow sees it: writes are only logged and answered with success, and are compared with
// what the other scheduler does. `api` and `loop` must outlive it.
class ShadowApiServer final : public ApiServer {
 public:
  ShadowApiServer(const SchedulerConfig& config, ApiServer& api, EventLoop& loop)
      : api_(api), loop_(loop), pods_(config, loop) {}

  void Watch(WatchSpec spec, WatchHandler handler) override;
  void Send(ApiRequest request, ReplyHandler on_reply) override;

  // Call it once, with the scheduler that runs on this server.
  void Observe(Scheduler& scheduler);
  // Lets the decisions under way finish, logs the summary, and calls `on_done`. Later writes are not logged.
  void Summarize(Task on_done);

 private:
  void Record(const ApiRequest& request);
  void ReviewRegularly();
  void Review();

  ApiServer& api_;
  EventLoop& loop_;
  PodComparison pods_;
  Scheduler* scheduler_ = nullptr;
  Timer review_;
  Timer summary_;
  bool has_summarized_ = false;
};

}  // namespace muster
