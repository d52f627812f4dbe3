#pragma once

#include <optional>

#include "base/event_loop.h"

namespace muster::reservation {

// How the jobs of one profile reserve.
struct Args {
  // How long a job waits before it reserves; zero for never. By default it depends on what the start rests
  // on.
  std::optional<Duration> after;
  // How long a reservation whose start is unknown may go without progress.
  Duration timeout = std::chrono::minutes(10);
  // Any reservation but the first is made only if all together then cover at most this share of the nodes.
  int64_t max_percent = 100;
};

}  // namespace muster::reservation
