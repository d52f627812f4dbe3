#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>

#include "base/event_loop.h"
#include "base/metrics.h"
#include "framework/model/symbol.h"

namespace muster {
class Scheduler;
}

namespace muster::explain {

// Keeps the gauges of the cluster's accelerators current while this replica leads.
class AcceleratorMeter {
 public:
  AcceleratorMeter(EventLoop& loop, Scheduler& scheduler);

 private:
  void Measure();

  EventLoop& loop_;
  Scheduler& scheduler_;
  absl::flat_hash_map<Symbol, std::vector<metrics::GaugePart>> parts_;  // By resource.
  Timer next_;
};

}  // namespace muster::explain
