#pragma once

#include <atomic>
#include <cstdint>

#include "service/http.h"

namespace muster::service {

enum class Readiness : uint8_t { kSyncing, kReady, kStopping };

// What /healthz, /livez and /readyz say. Any thread.
class Health {
 public:
  void Set(Readiness readiness) { readiness_ = readiness; }
  Readiness readiness() const { return readiness_; }

  // 404 for any other path.
  HttpResponse Answer(const HttpRequest& request) const;

 private:
  std::atomic<Readiness> readiness_ = Readiness::kSyncing;
};

}  // namespace muster::service
