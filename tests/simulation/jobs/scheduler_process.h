#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "framework/config/config.h"
#include "framework/loop/scheduler.h"
#include "tests/simulation/jobs/cluster.h"

namespace muster::test::jobs {

// The real scheduler, behind a network that delays each watch on its own. Destroying it is a crash.
class SchedulerProcess final : private ApiServer, private EventLoop {
 public:
  // `on_send` hears of each request as it leaves.
  SchedulerProcess(const SchedulerConfig& config, Cluster& cluster, Dice& dice,
                   std::function<void(const ApiRequest&)> on_send);
  SchedulerProcess(const SchedulerProcess&) = delete;
  SchedulerProcess& operator=(const SchedulerProcess&) = delete;
  ~SchedulerProcess() override;

  // Does the next thing that is due. False if there is none.
  bool Step();
  // Returns when its next timer is due, in the cluster's time.
  std::optional<Duration> NextAction() const;
  void Doom(const RestartPlan& restart) { doom_ = restart; }
  bool dead() const { return doom_ && doom_->count <= 0; }

 private:
  TimePoint Now() const override { return cluster_.clock().Now(); }
  absl::Time WallNow() const override { return cluster_.clock().WallNow(); }
  void Post(Task task) override { tasks_.push_back(std::move(task)); }
  void Watch(WatchSpec spec, WatchHandler handler) override;
  void Send(ApiRequest request, ReplyHandler on_reply) override;
  Duration UpTo(Duration limit);

  struct Stream {
    WatchHandler handler;
    Duration max_delay{};
    Duration last_arrival{};
  };

  Cluster& cluster_;
  Dice& dice_;
  std::function<void(const ApiRequest&)> on_send_;
  std::deque<Task> tasks_;
  std::list<Stream> streams_;
  std::unique_ptr<ApiServer> client_;
  std::optional<RestartPlan> doom_;
  Duration last_request_arrival_{};
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace muster::test::jobs
