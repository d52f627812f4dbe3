#include "cmd/scheduler/replica.h"

#include <chrono>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "base/text.h"
#include "cmd/scheduler/registry.h"
#include "framework/config/loader.h"
#include "proto/codec/json.h"
#include "proto/kinds/devices.pb.h"
#include "proto/kinds/kinds.h"
#include "proto/lease.pb.h"
#include "proto/node.pb.h"
#include "proto/pod.pb.h"
#include "sim/builders.h"
#include "sim/fake_api_server.h"
#include "sim/virtual_loop.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

using std::chrono_literals::operator""s;
using service::Readiness;

// Its clock can run ahead of its timers, as that of a process does that was frozen.
class FreezableLoop final : public EventLoop {
 public:
  TimePoint Now() const override { return now_; }
  absl::Time WallNow() const override {
    return absl::UnixEpoch() + absl::FromChrono(now_.time_since_epoch());
  }
  void Post(Task task) override { tasks_.Post(std::move(task)); }

  void Freeze(Duration span) { now_ += span; }
  void Advance(Duration span) {
    const TimePoint end = now_ + span;
    tasks_.RunUntilIdle();
    for (auto next = NextDeadline(); next && *next <= end; next = NextDeadline()) {
      now_ = std::max(now_, *next);
      RunTimers(now_);
      tasks_.RunUntilIdle();
    }
    now_ = end;
  }

 private:
  TimePoint now_{std::chrono::hours(1)};
  sim::VirtualLoop tasks_;
};

struct Deployment {
  Deployment() {
    k8s::Node node;
    REQUIRE(
        FromJson(R"({"metadata": {"name": "n"}, "status": {"allocatable": {"pods": "110"}}})", node).ok());
    server.store().Put(kNodes, node);
  }

  void AddPod(const std::string& name) {
    k8s::Pod pod;
    pod.mutable_metadata()->set_namespace_("default");
    pod.mutable_metadata()->set_name(name);
    pod.mutable_spec()->set_scheduler_name("muster");
    server.store().Put(kPods, pod);
  }
  bool Bound(const std::string& name) const {
    return !server.store().Get<k8s::Pod>(kPods, "default", name)->spec().node_name().empty();
  }
  std::string Holder() const {
    const auto lease = server.store().Get<k8s::Lease>(kLeases, "kube-system", "muster");
    return lease ? lease->spec().holder_identity() : "no Lease";
  }
  void Delay(Lane lane, Duration delay) {
    server.SetFaults([=](const ApiRequest& request) {
      return sim::Fault{.delay = request.lane == lane && request.name != "muster-moves" ? delay : 0s};
    });
  }

  SchedulerConfig config = DefaultConfig(BuiltinPlugins());
  FreezableLoop loop;
  sim::FakeApiServer server{loop};
};

// One process's connection, whose watch events can be kept back.
class Link final : public ApiServer {
 public:
  explicit Link(sim::FakeApiServer& server) : api_(server.Connect()) {}

  void Watch(WatchSpec spec, WatchHandler handler) override {
    api_->Watch(std::move(spec), [this, handler = std::move(handler)](const std::vector<WatchEvent>& events) {
      for (const WatchEvent& event : events) held_.emplace_back([handler, event] { handler({event}); });
      if (!holding_) DeliverAll();
    });
  }
  void Send(ApiRequest request, ReplyHandler on_reply) override {
    binds += request.subresource == "binding" ? 1 : 0;
    api_->Send(std::move(request), std::move(on_reply));
  }

  void Hold() { holding_ = true; }
  void Deliver(size_t events) {
    for (; events > 0; --events, held_.pop_front()) held_.front()();
  }
  void DeliverAll() {
    holding_ = false;
    Deliver(held_.size());
  }

  int binds = 0;

 private:
  std::unique_ptr<ApiServer> api_;
  std::deque<std::function<void()>> held_;
  bool holding_ = false;
};

struct Process {
  Process(Deployment& deployment, const std::string& name)
      : link(deployment.server),
        replica(deployment.config,
                {.hostname = name, .identity = name, .exit = [this](int code) { exit_code = code; }},
                deployment.loop, link, health) {
    replica.Start();
    deployment.loop.Advance(1s);
  }

  std::optional<int> exit_code;
  service::Health health;
  Link link;
  Replica replica;
};

TEST_CASE_METHOD(Deployment, "a standby is ready, binds nothing, and takes over from a leader that stops") {
  config.delay_cache_until_active = GENERATE(false, true);
  Process leader(*this, "a");
  const Process standby(*this, "b");
  CHECK(standby.health.readiness() == Readiness::kReady);

  Delay(Lane::kLease, 1s);
  leader.replica.Stop();
  CHECK(leader.health.readiness() == Readiness::kStopping);
  AddPod("p");
  loop.Advance(2s);
  CHECK(leader.exit_code == 0);
  CHECK_FALSE(Bound("p"));
  loop.Advance(7s);
  CHECK(Holder() == "b");
  CHECK(Bound("p"));
  CHECK(standby.health.readiness() == Readiness::kReady);
}

TEST_CASE_METHOD(Deployment, "a new leader decides nothing until it has seen the old one's binds") {
  Process leader(*this, "a");
  Process standby(*this, "b");
  standby.link.Hold();
  AddPod("first");
  loop.Advance(1s);
  leader.replica.Stop();
  loop.Advance(6s);
  REQUIRE(Holder() == "b");
  // It would know of a pod that waits, and not that the pod has been bound.
  standby.link.Deliver(1);
  loop.Advance(1s);
  CHECK(standby.link.binds == 0);

  standby.link.DeliverAll();
  AddPod("second");
  loop.Advance(0s);
  CHECK(Bound("second"));
  CHECK(standby.link.binds == 1);
  CHECK(server.store().Get<k8s::Lease>(kLeases, "kube-system", "muster")->metadata().annotations().empty());
}

TEST_CASE_METHOD(Deployment, "a new leader whose watch never shows the old one's writes goes on in the end") {
  Process leader(*this, "a");
  Process standby(*this, "b");
  standby.link.Hold();
  AddPod("first");
  loop.Advance(1s);
  leader.replica.Stop();
  standby.link.Deliver(1);
  loop.Advance(6s + Handover::kMaxWait);
  CHECK(standby.link.binds == 1);
}

TEST_CASE_METHOD(Deployment, "a leader's note leaves out the statuses of groups and queues") {
  const ResourceType* type = GENERATE(&kVolcanoGroups, &kKaiQueues, &kElasticQuotas, &kVolumeClaims);
  server.store().Put(*type, sim::Builder(*type, "default", "x").object());
  Link link(server);
  Handover handover(link, loop);
  handover.Watch({.type = type}, [](const std::vector<WatchEvent>&) {});
  handover.Send({.verb = Verb::kMergePatch, .type = type, .ns = "default", .name = "x", .patch = "{}"},
                [](const ApiReply&) {});
  loop.Advance(1s);
  CHECK(handover.Note().empty() == (type != &kVolumeClaims));
}

TEST_CASE_METHOD(Deployment, "a leader's note covers its writes to claims, also when the reply is lost") {
  k8s::ResourceClaim claim;
  claim.mutable_metadata()->set_namespace_("default");
  claim.mutable_metadata()->set_name("c");
  server.store().Put(kResourceClaims, claim);
  Link link(server);
  Handover handover(link, loop);
  handover.Watch({.type = &kResourceClaims}, [](const std::vector<WatchEvent>&) {});
  loop.Advance(1s);
  link.Hold();

  const int code = GENERATE(200, 0, 500, 409, 403);
  CAPTURE(code);
  const bool takes_effect = code != 403;
  server.SetFaults([&](const ApiRequest&) {
    return sim::Fault{.reply = ApiReply{.code = code}, .takes_effect = takes_effect};
  });
  handover.Send({.verb = Verb::kMergePatch,
                 .type = &kResourceClaims,
                 .ns = "default",
                 .name = "c",
                 .subresource = "status",
                 .patch = R"({"status": {"reservedFor": [{"resource": "pods", "name": "p", "uid": "u"}]}})"},
                [](const ApiReply&) {});
  std::optional<std::string> note;
  handover.AfterOwnWrites([&] { note = handover.Note(); });
  loop.Advance(1s);
  CHECK(note.has_value() == !takes_effect);

  link.DeliverAll();
  const auto stored = server.store().Get<k8s::ResourceClaim>(kResourceClaims, "default", "c");
  CHECK(note == Cat("resourceclaims=", stored->metadata().resource_version()));
}

TEST_CASE_METHOD(Deployment, "without an election it schedules at once and writes no Lease") {
  config.leader_election.enabled = false;
  AddPod("p");
  Process process(*this, "a");
  CHECK(Bound("p"));
  process.replica.Stop();
  loop.Advance(1s);
  CHECK(process.exit_code == 0);
  CHECK(Holder() == "no Lease");
}

TEST_CASE_METHOD(Deployment, "a stop waits for a slow bind, and keeps the Lease meanwhile") {
  Delay(Lane::kBind, 18s);
  AddPod("p");
  Process leader(*this, "a");
  leader.replica.Stop();
  loop.Advance(16s);
  CHECK_FALSE(leader.exit_code.has_value());
  CHECK(Holder() == "a");
  loop.Advance(3s);
  CHECK(Bound("p"));
  CHECK(leader.exit_code == 0);
  CHECK(Holder().empty());
}

TEST_CASE_METHOD(Deployment, "a stop is bounded whichever write hangs") {
  Process leader(*this, "a");
  const auto [lane, limit] = GENERATE(
      table<Lane, Duration>({{Lane::kBind, Replica::kDrainLimit}, {Lane::kLease, Replica::kReleaseLimit}}));
  Delay(lane, 1000s);
  AddPod("p");
  loop.Advance(1s);
  leader.replica.Stop();
  loop.Advance(limit);
  CHECK(leader.exit_code == 0);
}

TEST_CASE_METHOD(Deployment, "a process that never reached the server is not ready, and stops at once") {
  server.PauseWatches(kPods);
  Delay(Lane::kLease, 1000s);
  Process process(*this, "a");
  CHECK(process.health.readiness() == Readiness::kSyncing);
  process.replica.Stop();
  loop.Advance(0s);
  CHECK(process.exit_code == 0);
}

TEST_CASE_METHOD(Deployment,
                 "a replica seeks the Lease only once it has synced, unless it syncs only to lead") {
  config.delay_cache_until_active = GENERATE(false, true);
  server.PauseWatches(kPods);
  const Process process(*this, "a");
  loop.Advance(60s);
  CHECK(Holder() == (config.delay_cache_until_active ? "a" : "no Lease"));
  server.ResumeWatches(kPods);
  AddPod("p");
  loop.Advance(1s);
  CHECK(Holder() == "a");
  CHECK(Bound("p"));
}

// The deployment's loop runs the election. The scheduler's loop and server move only when told to.
struct TwoLoops : Deployment {
  static constexpr Duration kLivenessTimeout = 60s;

  TwoLoops() {
    replica.Start();
    Run(2s);
  }
  void Run(Duration span) {
    for (; span > 0s; span -= 1s) {
      loop.Advance(1s);
      scheduling.loop.Advance(1s);
    }
  }
  void KeepSchedulerBusy(Duration span) {
    loop.Advance(span);
    scheduling.loop.Freeze(span);
  }

  Deployment scheduling;
  std::optional<int> exit_code;
  service::Health health;
  service::Heartbeat heartbeat{scheduling.loop, health, kLivenessTimeout};
  Link election_link{server};
  Link link{scheduling.server};
  Replica replica{
      config,
      {.identity = "a", .election = {&loop, &election_link}, .exit = [this](int code) { exit_code = code; }},
      scheduling.loop,
      link,
      health};
};

TEST_CASE_METHOD(TwoLoops, "a leader keeps its Lease while its scheduling loop is busy, and then goes on") {
  const Process standby(*this, "b");
  scheduling.loop.Advance(1s);
  scheduling.AddPod("p");
  KeepSchedulerBusy(kLivenessTimeout - 5s);
  Run(20s);
  CHECK(Holder() == "a");
  CHECK(scheduling.Bound("p"));
  CHECK_FALSE(exit_code.has_value());

  replica.Stop();
  Run(8s);
  CHECK(exit_code == 0);
  CHECK(Holder() == "b");
}

TEST_CASE_METHOD(TwoLoops,
                 "a leader whose loop is stuck exits and leaves the Lease, with no kubelet to end it") {
  const Process standby(*this, "b");
  scheduling.loop.Advance(1s);
  scheduling.AddPod("p");
  KeepSchedulerBusy(kLivenessTimeout + 11s);
  CHECK(exit_code == 1);
  Run(10s);
  CHECK(Holder() == "b");
  CHECK_FALSE(scheduling.Bound("p"));
}

TEST_CASE_METHOD(Deployment, "a leader that was frozen past its Lease binds nothing and exits 1") {
  const Process leader(*this, "a");
  AddPod("p");
  loop.Freeze(20s);
  loop.Advance(5s);
  CHECK(leader.exit_code == 1);
  CHECK_FALSE(Bound("p"));
}

}  // namespace
}  // namespace muster::test
