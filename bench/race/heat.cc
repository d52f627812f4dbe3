#include "bench/race/heat.h"

#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <unistd.h>

#include "base/text.h"
#include "base/thread_loop.h"
#include "bench/race/contestant.h"
#include "kube/client.h"
#include "proto/event.pb.h"

namespace muster::race {
namespace {

using std::chrono::seconds;

constexpr Duration kLongestStall = seconds(120);
// kube-scheduler drops events when its queue is full, so silence must end the wait too.
constexpr Duration kEventsAreOver = seconds(5);

// Counts the distinct pods that a watch has named, and notes when.
struct Tally {
  absl::flat_hash_set<std::string> pods;
  bool synced = false;
  TimePoint first;
  TimePoint last;

  int count() const { return static_cast<int>(pods.size()); }
};

// A client, and the means to wait on it.
class Track {
 public:
  absl::Status Connect(const std::string& kubeconfig) {
    const absl::StatusOr<kube::ClusterConfig> config = kube::LoadClusterConfig({.kubeconfig = kubeconfig});
    if (!config.ok()) return config.status();
    auto client = kube::Connect(*config, {.user_agent = "muster-race"}, loop_);
    if (!client.ok()) return client.status();
    api_ = *std::move(client);
    return absl::OkStatus();
  }

  TimePoint Now() const { return loop_.Now(); }

  void RunUntil(const std::function<bool()>& done) {
    while (!done()) {
      const Timer tick = loop_.After(std::chrono::milliseconds(100), [this] { loop_.Stop(); });
      loop_.Run();
    }
  }

  // Sends `count` requests and waits for them to succeed.
  absl::Status SendAll(int count, const std::function<ApiRequest(int)>& make) {
    for (int i = 0; i < count; ++i) {
      ++unanswered_;
      api_->Send(make(i), [this](const ApiReply& reply) {
        --unanswered_;
        if (!reply.ok()) failure_.Update(absl::UnknownError(reply.message));
      });
    }
    RunUntil([this] { return unanswered_ == 0 || !failure_.ok(); });
    return failure_;
  }

  std::shared_ptr<const Tally> Count(WatchSpec spec, const std::string& (*pod_of)(const Object&)) {
    auto tally = std::make_shared<Tally>();
    api_->Watch(std::move(spec), [this, tally, pod_of](const std::vector<WatchEvent>& events) {
      for (const WatchEvent& event : events) {
        tally->synced = tally->synced || event.type == WatchEvent::Type::kListEnd;
        if (event.type != WatchEvent::Type::kUpsert || !tally->pods.insert(pod_of(event.object)).second)
          continue;
        tally->last = Now();
        if (tally->count() == 1) tally->first = tally->last;
      }
    });
    return tally;
  }

 private:
  ThreadLoop loop_;
  std::unique_ptr<ApiServer> api_;
  int unanswered_ = 0;
  absl::Status failure_;
};

const std::string& NameOfPod(const Object& pod) { return MetaOf(*pod).name(); }
const std::string& PodOfEvent(const Object& event) {
  return dynamic_cast<const k8s::Event&>(*event).regarding().name();
}

absl::Status CreateCluster(const Heat& heat, Track& track) {
  for (std::vector<ApiRequest>& batch : FillingRequests(*heat.workload, heat.nodes, heat.pods)) {
    const absl::Status created =
        track.SendAll(static_cast<int>(batch.size()), [&](int i) { return std::move(batch[i]); });
    if (!created.ok()) return absl::UnknownError(Cat("cannot fill the cluster: ", created.message()));
  }
  return absl::OkStatus();
}

// Both schedulers get the same file and the same flags.
absl::StatusOr<std::vector<std::string>> CommandOf(const Heat& heat) {
  if (heat.contestant == kCeiling) {
    return std::vector<std::string>{"/proc/self/exe", "bind-only", Cat("--kubeconfig=", heat.kubeconfig),
                                    Cat("--nodes=", heat.nodes), Cat("--pods=", heat.pods)};
  }
  const std::string path = Cat(heat.folder, "/scheduler.yaml");
  std::ofstream file(path);
  file << "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
       << "clientConnection: {qps: 10000, burst: 10000, kubeconfig: "
       << JsonString(std::filesystem::absolute(heat.kubeconfig).string()) << "}\n"
       << "leaderElection: {leaderElect: false}\nprofiles: [" << ProfileOf(*heat.workload) << "]\n";
  if (!file.flush()) return absl::UnknownError(Cat("cannot write ", path));
  return std::vector<std::string>{heat.program, Cat("--config=", path), "--secure-port=0"};
}

// Until `tally` has `wanted` pods, nothing has come for `patience`, or the contestant has ended.
void Await(Track& track, const Tally& tally, int wanted, Duration patience, Contestant& contestant) {
  const TimePoint start = track.Now();
  track.RunUntil([&] {
    return tally.count() >= wanted || track.Now() - std::max(start, tally.last) > patience ||
           !contestant.Running();
  });
}

}  // namespace

absl::StatusOr<Result> RunHeat(const Heat& heat) {
  const absl::StatusOr<std::vector<std::string>> command = CommandOf(heat);
  if (!command.ok()) return command.status();
  Track track;
  if (absl::Status connected = track.Connect(heat.kubeconfig); !connected.ok()) return connected;
  if (absl::Status created = CreateCluster(heat, track); !created.ok()) return created;
  const auto bound = track.Count({.type = &kPods, .field_selector = "spec.nodeName!="}, NameOfPod);
  // The pause lets the server finish what the creations left it to do.
  const TimePoint filled = track.Now();
  track.RunUntil([&] { return track.Now() - filled > (bound->synced ? seconds(2) : kLongestStall); });
  if (!bound->synced) return absl::UnavailableError("cannot list pods");
  if (bound->count() > 0) return absl::FailedPreconditionError("the control plane already has bound pods");

  const absl::StatusOr<Usage> referee_before = UsageOf(getpid());
  const std::string log = Cat(heat.folder, "/", heat.contestant, ".log");
  const TimePoint started = track.Now();
  Contestant contestant(*command, log);
  Await(track, *bound, heat.pods, kLongestStall, contestant);
  const absl::StatusOr<Usage> referee_after = UsageOf(getpid());

  int events = 0;
  if (heat.contestant != kCeiling && bound->count() == heat.pods) {
    // Only now, so that this watch takes nothing from the timed part.
    const auto told = track.Count({.type = &kEvents, .field_selector = "reason=Scheduled"}, PodOfEvent);
    Await(track, *told, heat.pods, kEventsAreOver, contestant);
    events = told->count();
  }
  if (!contestant.Running() || bound->count() < heat.pods) {
    return absl::UnknownError(Cat(heat.contestant, contestant.Running() ? " stalled" : " ended",
                                  " after binding ", bound->count(), " of ", heat.pods, " pods; see ", log));
  }
  const absl::StatusOr<Usage> usage = UsageOf(contestant.pid());
  for (const auto* reading : {&usage, &referee_before, &referee_after}) {
    if (!reading->ok()) return reading->status();
  }
  using Seconds = std::chrono::duration<double>;
  return Result{
      .workload = std::string(heat.workload->name),
      .nodes = heat.nodes,
      .pods = heat.pods,
      .contestant = heat.contestant,
      .pods_per_second = (heat.pods - 1) / Seconds(bound->last - bound->first).count(),
      .cpu_ms_per_pod = 1000 * usage->cpu_seconds / heat.pods,
      .peak_mib = usage->peak_mib,
      .seconds_to_first = Seconds(bound->first - started).count(),
      .events = static_cast<double>(events),
      .referee_ms_per_pod = 1000 * (referee_after->cpu_seconds - referee_before->cpu_seconds) / heat.pods};
}

absl::Status BindOnly(const Heat& heat) {
  Track track;
  if (absl::Status connected = track.Connect(heat.kubeconfig); !connected.ok()) return connected;
  absl::Status sent = track.SendAll(heat.pods, [&](int i) { return BindingRequest(i, heat.nodes); });
  // Like a scheduler, it stays until it has been measured.
  while (sent.ok()) pause();
  return sent;
}

}  // namespace muster::race
