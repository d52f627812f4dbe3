#include "service/health.h"

#include <algorithm>
#include <chrono>

#include "base/metrics.h"

namespace muster::service {
namespace {

constexpr Duration kBeatInterval = std::chrono::seconds(1);

const metrics::Histograms kLoopDelay("muster_loop_delay_seconds",
                                     "How late the scheduling loop served a timer that is due every second.",
                                     {}, metrics::Exponential(0.001, 4, 9));

}  // namespace

bool Health::Serves(std::string_view path) {
  return path == "/healthz" || path == "/livez" || path == "/readyz";
}

HttpResponse Health::Answer(std::string_view path, TimePoint now) const {
  if (now >= alive_until_.load()) return {.status = 500, .body = "the scheduling loop is stuck\n"};
  const Readiness state = readiness();
  if (path != "/readyz" || state == Readiness::kReady) return {.body = "ok"};
  return {.status = 500,
          .body = state == Readiness::kStopping ? "not ready: stopping\n"
                                                : "not ready: waiting for the API server\n"};
}

Heartbeat::Heartbeat(EventLoop& loop, Health& health, Duration limit)
    : loop_(loop), health_(health), limit_(limit) {
  Beat();
}

void Heartbeat::Beat() {
  const TimePoint due = loop_.Now() + kBeatInterval;
  health_.AliveUntil(due + std::min(limit_, TimePoint::max() - due));
  timer_ = loop_.After(kBeatInterval, [this, due] {
    kLoopDelay.With().Observe(loop_.Now() - due);
    Beat();
  });
}

}  // namespace muster::service
