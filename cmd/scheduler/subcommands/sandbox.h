#pragma once

#include <memory>

#include "framework/loop/scheduler.h"
#include "framework/loop/scheduler_view.h"
#include "sim/fake_api_server.h"
#include "sim/input/omissions.h"
#include "sim/input/start_order.h"
#include "sim/virtual_loop.h"

namespace muster {

// The real scheduler on an in-memory API server, in virtual time. It watches from the start, so that the
// server knows which kinds matter, and pods arrive in the order in which they are stored.
struct Sandbox {
  explicit Sandbox(const SchedulerConfig& config, absl::Time start = absl::Now())
      : loop(start), scheduler(config, {}, loop, *client) {
    scheduler.StartWatching();
    loop.RunUntilIdle();
  }
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox() { loop.DropTasks(); }

  // Returns the scheduler's state once it has seen all stored objects.
  SchedulerView View() {
    loop.RunUntilIdle();
    return scheduler.View().value();
  }

  sim::VirtualLoop loop;
  sim::FakeApiServer server{loop};
  std::unique_ptr<ApiServer> client = server.Connect();
  Scheduler scheduler;
  // What the input has besides the stored objects.
  sim::StartOrder start_order{server, loop};
  sim::Omissions omissions;
};

}  // namespace muster
