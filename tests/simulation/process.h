#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "cmd/scheduler/replica.h"
#include "tests/simulation/checker.h"
#include "tests/simulation/controllers.h"

namespace muster::test {

// Carries requests to the server, late or not at all. They outlive the process that sent them.
class Network {
 public:
  Network(Controllers& cluster, Checker& checker, Dice& dice)
      : cluster_(cluster), checker_(checker), dice_(dice) {}

  void Send(ApiRequest request, const Facts& view, ReplyHandler on_reply);
  // Hands over the requests that are due. False if there were none.
  bool Deliver();
  // When something that is sent now arrives, in ticks.
  int DueAt(int most_ticks_late);

  int now = 0;
  // How many requests in 100 fail, and how many requests and watch events are late.
  int failing = 0;
  int late = 0;

 private:
  struct Parcel {
    ApiRequest request;
    ReplyHandler on_reply;
  };

  ApiReply Answer(const ApiRequest& request);

  Controllers& cluster_;
  Checker& checker_;
  Dice& dice_;
  std::multimap<int, Parcel> parcels_;
};

// One replica of the real scheduler. Destroying it is a crash.
class Process final : private ApiServer {
 public:
  static constexpr Duration kTick = std::chrono::milliseconds(250);
  // Drops the events for which it is true.
  using Blindness = std::function<bool(const WatchSpec&, const WatchEvent&)>;

  Process(const SchedulerConfig& config, Network& network, sim::FakeApiServer& server, uint64_t number,
          Blindness blindness);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() override { loop_.DropTasks(); }

  // Does what is due at this instant, and returns the steps that it took.
  int Work(int most_steps);
  void Tick() {
    if (!ended()) loop_.Advance(kTick);
  }
  void CrashAfterSteps(int steps) { steps_left_ = steps; }
  // Calls off a crash that has not come.
  void Spare() { steps_left_.reset(); }
  void Stop() { replica_->Stop(); }
  bool leads() const { return replica_->MayWrite(); }
  bool ended() const { return exited_ || steps_left_ == 0; }

 private:
  struct Stream {
    WatchSpec spec;
    WatchHandler handler;
    std::deque<std::pair<int, std::vector<WatchEvent>>> under_way;
  };

  void Watch(WatchSpec spec, WatchHandler handler) override;
  void Send(ApiRequest request, ReplyHandler on_reply) override;
  void Show(Stream& stream, std::vector<WatchEvent> events);

  Network& network_;
  Blindness blindness_;
  sim::VirtualLoop loop_;
  std::unique_ptr<ApiServer> client_;
  std::list<Stream> streams_;
  Facts view_;
  service::Health health_;
  std::optional<int> steps_left_;
  bool exited_ = false;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  std::unique_ptr<Replica> replica_;
};

}  // namespace muster::test
