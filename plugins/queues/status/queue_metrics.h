#pragma once

#include <array>
#include <span>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "base/metrics.h"
#include "framework/plugin/quotas.h"

namespace muster::queues {

// Exports each queue's amounts. The series of a queue or resource that has gone stay, at 0.
class QueueMetrics {
 public:
  void Show(std::span<const QueueStatus> queues);

 private:
  struct Series {
    std::array<metrics::GaugePart, 5> amounts;
    std::optional<metrics::GaugePart> limit;  // It is served only once there is a limit.
    uint64_t round = 0;
  };

  // By queue, resource and pool.
  absl::flat_hash_map<std::tuple<Symbol, std::string, std::string>, Series> series_;
  uint64_t round_ = 0;
};

}  // namespace muster::queues
