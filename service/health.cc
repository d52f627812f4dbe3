#include "service/health.h"

namespace muster::service {

HttpResponse Health::Answer(const HttpRequest& request) const {
  if (request.path != "/healthz" && request.path != "/livez" && request.path != "/readyz") {
    return {.status = 404, .body = "not found; Muster serves /healthz, /livez and /readyz\n"};
  }
  if (request.method != "GET" && request.method != "HEAD")
    return {.status = 405, .body = "expected GET or HEAD\n"};
  const Readiness now = readiness();
  if (request.path != "/readyz" || now == Readiness::kReady) return {.body = "ok"};
  return {.status = 500,
          .body = now == Readiness::kStopping ? "not ready: stopping\n"
                                              : "not ready: waiting for the API server\n"};
}

}  // namespace muster::service
