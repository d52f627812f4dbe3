#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/event_loop.h"
#include "framework/config/config.h"
#include "proto/api_server.h"

namespace muster {

struct SchedulerView;
struct Decision;
struct Profile;
struct Unit;

// The whole scheduler, from watch events to bindings. Lives on one loop; `loop` and `api` outlive it, and the
// loop does not run again once it is destroyed.
class Scheduler {
 public:
  struct Options {
    // The hostname, for the reportingInstance of events.
    std::string instance;
    // The seed that breaks ties between nodes of equal score.
    uint64_t seed = 0;
    // How much of a long search is done before other units get a turn; by default some tens of milliseconds.
    uint64_t steps_per_slice = 500'000;
  };

  Scheduler(const SchedulerConfig& config, const Options& options, EventLoop& loop, ApiServer& api);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  // Starts to mirror the cluster, and calls `on_synced` once the mirror has first synced. Writes nothing.
  void StartWatching(Task on_synced = nullptr);
  // Schedules from now on, whenever the mirror is in sync. Call it on becoming the leader.
  void StartScheduling();
  // Decides nothing more, and calls `on_done` when the binds under way are answered and the queued statuses
  // and events are written. The caller bounds the wait.
  void Drain(Task on_done);

  // Returns the state for explanations; nothing until the mirror has synced. Call it in a task of its own.
  std::optional<SchedulerView> View();
  // `listener` hears of each cycle's outcome, before it is carried out.
  void OnDecision(std::function<void(const Unit&, const Profile&, const Decision&)> listener);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace muster
