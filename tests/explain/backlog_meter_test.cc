#include "explain/backlog_meter.h"

#include "framework/plugin/scheduler_internals.h"
#include "tests/explain/asked_world.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

// Returns the least and the most that the gauge of stalled jobs shows in a minute.
std::pair<double, double> StalledOverAMinute(World& world) {
  world.Run(10s);
  std::pair range(1e9, 0.0);
  for (int second = 0; second < 60; ++second) {
    world.Run(1s);
    const double stalled = metrics::Read("muster_stalled_jobs");
    range = {std::min(range.first, stalled), std::max(range.second, stalled)};
  }
  return range;
}

TEST_CASE("no job counts as stalled while it waits for room, a rack, quota or members") {
  AskedWorld world("- {name: Queues, args: {queues: [{name: small, limit: {gpu: 1}}]}}");
  explain::BacklogMeter meter(world.loop(), world.scheduler());
  world.PutRack("a1", 2);
  world.PutRack("a2", 2);
  for (const char* node : {"a1-0", "a2-0"}) world.Put(Worker().Named(node).On(node));
  world.PutGang("too-large", 3);
  world.PutGang("one-rack", 2, Worker(), kRackLevel);
  world.Put(Worker().Named("incomplete").Gang("incomplete", 2));
  world.Put(Worker().Named("over-quota").Labels({{"muster.sched/queue", "small"}}));
  world.Put(Worker().Named("gated").Gated());
  const double looks = metrics::Read("muster_backlog_checks_total");
  CHECK(StalledOverAMinute(world).second == 0);
  CHECK(metrics::Read("muster_backlog_checks_total") > looks + 60);
  CHECK(metrics::Read("muster_queue_waiting_jobs") == 4);
}

TEST_CASE("a job whose binds hang or are refused counts as stalled without a gap") {
  const sim::Fault fault = GENERATE(sim::Fault{.delay = 1h}, sim::Fault{.reply = ApiReply{.code = 500}},
                                    sim::Fault{.reply = ApiReply{.code = 403}});
  const int members = GENERATE(1, 2);
  AskedWorld world;
  explain::BacklogMeter meter(world.loop(), world.scheduler());
  world.PutRack("a1", 3);
  // The trials must find it among many that do not fit.
  for (int gang = 0; gang < 40; ++gang) world.Put(Worker(9).Named(Cat("never-", gang)));
  world.Inject(
      [&](const ApiRequest& request) { return request.subresource == "binding" ? fault : sim::Fault{}; });
  members == 1 ? world.Put(Worker().Named("g")) : world.PutGang("g", members);
  CHECK(StalledOverAMinute(world) == std::pair(1.0, 1.0));
  world.Inject(nullptr);
  world.Run(1h);
  CHECK(world.Bound("g") == members);
  CHECK(metrics::Read("muster_stalled_jobs") == 0);
}

TEST_CASE("a leader that has stopped deciding shows its new jobs, and those that room has come for") {
  bool decides = true;
  struct Brake final : PreEnqueuePlugin {
    Verdict PreEnqueue(const Pod& /*pod*/) const override { return {}; }
  };
  const PluginInfo brake{.name = "Brake",
                         .points = {ExtensionPoint::kPreEnqueue},
                         .configure =
                             [&](const Field& /*args*/) {
                               return [&](PluginHost& host) {
                                 host.internals().DecideOnlyWhen([&] { return decides; });
                                 return std::make_unique<Brake>();
                               };
                             },
                         .on_by_default = true};
  World world("", {brake});
  explain::BacklogMeter meter(world.loop(), world.scheduler());
  world.PutNodes(1, {{"cpu", "64"}, {"nvidia.com/gpu", "8"}});
  world.Put(Worker().Named("running").On("n-0"));
  for (int gang = 0; gang < 20; ++gang) world.Put(Worker(9).Named(Cat("never-", gang)));
  world.Put(Worker().Named("next"));
  world.Run();
  decides = false;
  CHECK(StalledOverAMinute(world).second == 0);
  world.DeletePod("running");
  CHECK(StalledOverAMinute(world) == std::pair(1.0, 1.0));
  world.Put(MakePod("new"));
  CHECK(StalledOverAMinute(world) == std::pair(2.0, 2.0));
  CHECK(metrics::Read("muster_stalled_jobs", {{"stage", "undecided"}}) >= 1);
}

TEST_CASE("waits are measured by queue from a job's creation, and end with its start") {
  AskedWorld world("- {name: Queues, args: {queues: [{name: a}, {name: b}]}}");
  explain::BacklogMeter meter(world.loop(), world.scheduler());
  const auto of = [](std::string_view name, std::string_view queue) {
    return metrics::Read(Cat("muster_queue_", name), {{"queue", queue}});
  };
  const auto in = [&](std::string_view queue) {
    return CreatedNow(Worker().Labels({{"muster.sched/queue", queue}}), world);
  };
  world.PutGang("old", 2, in("a"));
  world.Run(100s);
  world.Put(in("a").Named("young"));
  world.Put(in("b").Named("other"));
  world.Run(50s);
  meter.Measure();
  CHECK(of("waiting_jobs", "a") == 2);
  CHECK(of("longest_wait_seconds", "a") == 150);
  CHECK(of("mean_wait_seconds", "a") == 100);
  CHECK(of("longest_wait_seconds", "b") == 50);
  world.PutRack("a1", 4);
  world.Run(5s);
  CHECK(metrics::Read("muster_queue_waiting_jobs") == 0);
  CHECK(of("longest_wait_seconds", "a") == 0);
}

}  // namespace
}  // namespace muster::test
