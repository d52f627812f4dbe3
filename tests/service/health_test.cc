#include "service/health.h"

#include <chrono>

#include "sim/virtual_loop.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

TEST_CASE("health checks fail while the loop takes no turn, and pass again once it does") {
  using std::chrono::seconds;
  const std::string_view path = GENERATE("/livez", "/healthz", "/readyz");
  sim::VirtualLoop loop;
  service::Health health;
  health.Set(service::Readiness::kReady);
  const service::Heartbeat heartbeat(loop, health, seconds(60));

  loop.Advance(seconds(600));
  CHECK(health.Answer(path, loop.Now() + seconds(60)).status == 200);
  const TimePoint late = loop.Now() + seconds(61);
  CHECK(health.Answer(path, late).status == 500);
  CHECK_THAT(health.Answer(path, late).body, HasSubstring("stuck"));
  loop.Advance(seconds(1));
  CHECK(health.Answer(path, late).status == 200);
}

TEST_CASE("the longest liveness timeout does not overflow") {
  sim::VirtualLoop loop;
  service::Health health;
  const service::Heartbeat heartbeat(loop, health, Duration::max());
  CHECK(health.Answer("/livez", loop.Now() + std::chrono::hours(1)).status == 200);
}

}  // namespace
}  // namespace muster::test
