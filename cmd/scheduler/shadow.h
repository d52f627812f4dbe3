#pragma once

#include <memory>

#include "base/event_loop.h"
#include "framework/config/config.h"
#include "proto/api_server.h"

// --shadow: decide and log, and write nothing.
namespace muster {

// Leaves out the election, and the plugins that would wait for a write or make one through an extender.
void MakeShadow(SchedulerConfig& config);

// Reads from `api`. Writes are logged, and answered as if they had worked. `loop` and `api` outlive it.
std::unique_ptr<ApiServer> ShadowOf(ApiServer& api, EventLoop& loop);

}  // namespace muster
