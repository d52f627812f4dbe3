#include "bench/race/heat.h"

#include <algorithm>
#include <fstream>
#include <utility>

#include <absl/functional/function_ref.h>
#include <unistd.h>

#include "base/text.h"
#include "bench/race/contestant.h"
#include "bench/race/track.h"
#include "proto/event.pb.h"
#include "proto/meta.pb.h"
#include "proto/pod.pb.h"

namespace muster::race {
namespace {

using std::chrono::seconds;
using Seconds = std::chrono::duration<double>;

constexpr Duration kMaxStall = seconds(180);
// kube-scheduler drops events when its queue is full, so silence must end the wait too.
constexpr Duration kEventsAreOver = seconds(3);
constexpr Duration kTick = std::chrono::milliseconds(50);

const std::string& NameOfPod(const Object& pod) { return MetaOf(*pod).name(); }

const std::string& NodeOfPod(const Object& pod) {
  return dynamic_cast<const k8s::Pod&>(*pod).spec().node_name();
}

const std::string& PodOfEvent(const Object& event) {
  return dynamic_cast<const k8s::Event&>(*event).regarding().name();
}

std::string KubeconfigOf(const Heat& heat) { return Cat(heat.cluster, "/kubeconfig"); }

ApiRequest CreateMeasuredPod(const Heat& heat, int index) {
  return CreatePod(kMeasuredNamespace, PodName(index), heat.workload->pod(index, heat.size.pods),
                   heat.workload->detail);
}

// Both schedulers get the same file and the same flags.
absl::StatusOr<std::vector<std::string>> CommandOf(const Heat& heat) {
  if (heat.contestant == kCeiling) {
    return std::vector<std::string>{"/proc/self/exe", "bind-only", Cat("--cluster=", heat.cluster),
                                    Cat("--nodes=", heat.size.nodes), Cat("--pods=", heat.size.pods)};
  }
  const std::string path = Cat(heat.cluster, "/scheduler.yaml");
  std::ofstream file(path);
  file << "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
       << "clientConnection: {qps: 10000, burst: 10000, kubeconfig: " << JsonString(KubeconfigOf(heat))
       << "}\n"
       << "leaderElection: {leaderElect: false}\nprofiles: [" << ProfileOf(*heat.workload) << "]\n";
  if (!file.flush()) return absl::UnknownError(Cat("cannot write ", path));
  // With a certificate at hand, neither spends its start on making one.
  return std::vector<std::string>{heat.program,
                                  Cat("--config=", path),
                                  "--bind-address=127.0.0.1",
                                  Cat("--secure-port=", heat.port),
                                  Cat("--tls-cert-file=", heat.cluster, "/server.crt"),
                                  Cat("--tls-private-key-file=", heat.cluster, "/server.key"),
                                  "--authorization-always-allow-paths=/metrics"};
}

// Calls a function on every tick, with the tick's number, for as long as it lives.
class Metronome {
 public:
  Metronome(EventLoop& loop, std::function<void(int)> on_tick)
      : loop_(loop), on_tick_(std::move(on_tick)), start_(loop.Now()) {
    Tick(0);
  }

 private:
  void Tick(int tick) {
    on_tick_(tick);
    timer_ = loop_.After(start_ + ((tick + 1) * kTick) - loop_.Now(), [this, tick] { Tick(tick + 1); });
  }

  EventLoop& loop_;
  std::function<void(int)> on_tick_;
  TimePoint start_;
  Timer timer_;
};

class Referee {
 public:
  explicit Referee(const Heat& heat) : heat_(heat), workload_(*heat.workload) {}

  absl::Status Prepare() {
    if (absl::Status connected = track_.Connect(KubeconfigOf(heat_), true); !connected.ok()) return connected;
    bound_ = track_.Watch(
        {.type = &kPods, .field_selector = "spec.nodeName!=", .ns = std::string(kMeasuredNamespace)},
        workload_.full ? NodeOfPod : NameOfPod);
    const TimePoint began = track_.Now();
    track_.RunUntil([&] { return bound_->synced || track_.Now() - began > kMaxStall; });
    if (!bound_->synced) return absl::UnavailableError("cannot list pods");
    if (bound_->count() > 0) return absl::FailedPreconditionError("the backlog has bound pods");
    // Lets the server finish starting.
    Pause(seconds(2));
    return absl::OkStatus();
  }

  absl::StatusOr<Result> Run(const std::vector<std::string>& command) {
    const std::string log = Cat(heat_.cluster, "/", heat_.contestant, ".log");
    const TimePoint started = track_.Now();
    Contestant contestant(command, log);
    if (workload_.full) return RunOnFullCluster(contestant, log);
    AwaitBindings(contestant);
    if (!track_.failure().ok()) return track_.failure();
    if (!contestant.Running() || bound_->count() < heat_.size.pods) {
      return absl::UnknownError(Cat(heat_.contestant, contestant.Running() ? " stalled" : " ended",
                                    " after binding ", bound_->count(), " of ", heat_.size.pods,
                                    " pods; see ", log));
    }
    Result result{.workload = std::string(workload_.name),
                  .size = heat_.size,
                  .contestant = heat_.contestant,
                  .pods_per_second =
                      (heat_.size.pods - 1) /
                      Seconds(bound_->last - (workload_.timed_from_start ? started : bound_->first)).count(),
                  .seconds_to_first = Seconds(bound_->first - started).count()};
    const bool schedules = heat_.contestant != kCeiling;
    if (schedules) result.events = AwaitEvents("Scheduled", contestant);
    const absl::StatusOr<Usage> usage = UsageOf(contestant.pid());
    if (!usage.ok()) return usage.status();
    result.cpu_ms_per_pod = 1000 * usage->cpu_seconds / heat_.size.pods;
    result.peak_mib = usage->peak_mib;
    if (workload_.trickles) AddLatencies(result);
    if (!schedules) return result;
    const absl::StatusOr<double> decision = MeanDecisionSeconds();
    if (!decision.ok()) return decision.status();
    result.decision_us = *decision * 1e6;
    return result;
  }

 private:
  absl::StatusOr<Result> RunOnFullCluster(Contestant& contestant, const std::string& log) {
    const int completions = std::min({kCompletions, heat_.size.nodes / 2, heat_.size.pods});
    AwaitEvents("FailedScheduling", contestant);
    const double writes = AwaitLastWrite();
    const absl::StatusOr<Usage> before = UsageOf(contestant.pid());
    {
      const Metronome metronome(track_.loop(), [&](int tick) {
        if (tick >= completions) return;
        began_[NodeName(tick)] = track_.Now();
        track_.Send(DeletePod(kOtherNamespace, Cat("other-", tick)));
        // Half a tick after an end, the room has been taken.
        if (workload_.meanwhile != nullptr && tick % 2 == 0)
          between_ticks_ = track_.loop().After(
              kTick / 2, [&, tick] { track_.Send(workload_.meanwhile(tick, heat_.size.nodes)); });
      });
      const auto is_taken = [&](const auto& freed) { return bound_->pods.contains(freed.first); };
      const TimePoint start = track_.Now();
      const auto done = [&] {
        return std::ssize(began_) == completions && std::ranges::all_of(began_, is_taken);
      };
      track_.RunUntil([&] {
        return done() || track_.Now() - start > kMaxStall || !contestant.Running() || !track_.failure().ok();
      });
      if (!track_.failure().ok()) return track_.failure();
      if (!done()) return absl::UnknownError(Cat(heat_.contestant, " left freed nodes empty; see ", log));
    }
    const absl::StatusOr<Usage> after = UsageOf(contestant.pid());
    if (!before.ok() || !after.ok()) return before.ok() ? after.status() : before.status();
    Result result{.workload = std::string(workload_.name),
                  .size = heat_.size,
                  .contestant = heat_.contestant,
                  .cpu_ms_per_pod = 1000 * (after->cpu_seconds - before->cpu_seconds) / completions,
                  .peak_mib = after->peak_mib,
                  .writes_per_pod = (Writes() - writes) / completions};
    AddLatencies(result);
    return result;
  }

  void Pause(Duration span) {
    const TimePoint end = track_.Now() + span;
    track_.RunUntil([&] { return track_.Now() >= end; });
  }

  // Until `wanted` pods are seen, nothing has come for `patience`, or something has failed.
  void Await(const Sightings& seen, int wanted, Duration patience, Contestant& contestant) {
    const TimePoint start = track_.Now();
    track_.RunUntil([&] {
      return seen.count() >= wanted || track_.Now() - std::max(start, seen.last) > patience ||
             !contestant.Running() || !track_.failure().ok();
    });
  }

  void AwaitBindings(Contestant& contestant) {
    if (workload_.trickles) {
      // The first pod shows that the scheduler is running.
      track_.Send(CreateMeasuredPod(heat_, 0));
      Await(*bound_, 1, kMaxStall, contestant);
      Pause(seconds(1));
    }
    const Metronome metronome(track_.loop(), [&](int tick) {
      if (workload_.meanwhile != nullptr) track_.Send(workload_.meanwhile(tick, heat_.size.nodes));
      if (!workload_.trickles || tick + 1 >= heat_.size.pods) return;
      began_[PodName(tick + 1)] = track_.Now();
      track_.Send(CreateMeasuredPod(heat_, tick + 1));
    });
    Await(*bound_, heat_.size.pods, kMaxStall, contestant);
  }

  // The watch starts only now, so that it takes nothing from the timed part.
  int AwaitEvents(std::string_view reason, Contestant& contestant) {
    const auto told = track_.Watch(
        {.type = &kEvents, .field_selector = Cat("reason=", reason), .ns = std::string(kMeasuredNamespace)},
        PodOfEvent);
    Await(*told, 1, kMaxStall, contestant);
    Await(*told, heat_.size.pods, kEventsAreOver, contestant);
    return told->count();
  }

  void AddLatencies(Result& result) const {
    std::vector<double> latencies;
    latencies.reserve(began_.size());
    for (const auto& [name, began] : began_)
      latencies.push_back(1000 * Seconds(bound_->pods.at(name) - began).count());
    std::ranges::sort(latencies);
    result.median_latency_ms = latencies[latencies.size() / 2];
    result.p99_latency_ms = latencies[(latencies.size() - 1) * 99 / 100];
  }

  // Adds up the contestant's series whose names and labels `counts` accepts.
  double SumOfMetrics(absl::FunctionRef<bool(std::string_view)> counts) {
    const std::string path = Cat(heat_.cluster, "/metrics.txt");
    Contestant curl(
        {"curl", "--disable", "--silent", "--show-error", "--noproxy", "*", "--max-time", "30", "--cacert",
         Cat(heat_.cluster, "/ca.crt"), Cat("https://127.0.0.1:", heat_.port, "/metrics")},
        path);
    track_.RunUntil([&] { return !curl.Running(); });
    double sum = 0;
    std::ifstream page(path);
    for (std::string word; page >> word;) {
      if (double value = 0; counts(word) && page >> value) sum += value;
    }
    return sum;
  }

  double Writes() {
    return SumOfMetrics([](std::string_view series) {
      return series.starts_with("rest_client_requests_total{") &&
             series.find(R"(method="GET")") == std::string_view::npos;
    });
  }

  // The statuses of the first pass may still be on their way when its events have all arrived.
  double AwaitLastWrite() {
    const TimePoint start = track_.Now();
    double writes = Writes();
    for (double before = -1; writes != before && track_.Now() - start < kMaxStall;) {
      Pause(seconds(2));
      before = std::exchange(writes, Writes());
    }
    return writes;
  }

  absl::StatusOr<double> MeanDecisionSeconds() {
    constexpr std::string_view kMetric = "scheduler_scheduling_algorithm_duration_seconds";
    const double sum = SumOfMetrics([&](std::string_view series) { return series == Cat(kMetric, "_sum"); });
    const double count =
        SumOfMetrics([&](std::string_view series) { return series == Cat(kMetric, "_count"); });
    if (count == 0) return absl::NotFoundError(Cat(heat_.contestant, " serves no ", kMetric));
    // A gang is one decision.
    return sum / (workload_.gangs ? heat_.size.pods : count);
  }

  const Heat& heat_;
  const Workload& workload_;
  Track track_;
  std::shared_ptr<const Sightings> bound_;
  // When each pod was created, or each node was freed.
  absl::flat_hash_map<std::string, TimePoint> began_;
  Timer between_ticks_;
};

}  // namespace

absl::Status FillCluster(const Heat& heat) {
  const Workload& workload = *heat.workload;
  const auto [nodes, pods] = heat.size;
  Track track;
  if (absl::Status connected = track.Connect(KubeconfigOf(heat), true); !connected.ok()) return connected;
  track.Send(CreateOtherNamespace());
  track.Send(CreateUrgentClass());
  // Once a request has failed, the track sends no more.
  track.SendAll(nodes, [&](int i) { return CreateNode(i, workload.detail); }).IgnoreError();
  if (workload.devices) {
    track.Send(CreateDeviceClass());
    track.SendAll(nodes, CreateSlice).IgnoreError();
    track.SendAll(pods, CreateClaim).IgnoreError();
  }
  const auto other = [&](int i) {
    return CreatePod(kOtherNamespace, Cat("other-", i), workload.other(i, heat.size.nodes), workload.detail);
  };
  track.SendAll(nodes * workload.others_per_node, other).IgnoreError();
  return track.SendAll(workload.trickles ? 0 : pods, [&](int i) { return CreateMeasuredPod(heat, i); });
}

absl::StatusOr<Result> RunHeat(const Heat& heat) {
  const absl::StatusOr<std::vector<std::string>> command = CommandOf(heat);
  if (!command.ok()) return command.status();
  Referee referee(heat);
  if (absl::Status prepared = referee.Prepare(); !prepared.ok()) return prepared;
  return referee.Run(*command);
}

absl::Status BindOnly(const Heat& heat) {
  Track track;
  if (absl::Status connected = track.Connect(KubeconfigOf(heat), false); !connected.ok()) return connected;
  absl::Status sent = track.SendAll(
      heat.size.pods, [&](int i) { return BindPod(PodName(i), NodeName(i % heat.size.nodes)); });
  // Like a scheduler, it stays until it has been measured.
  while (sent.ok()) pause();
  return sent;
}

}  // namespace muster::race
