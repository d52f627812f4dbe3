#include "sim/trace/replay.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "base/go_duration.h"
#include "base/text.h"
#include "proto/entries.h"
#include "proto/plan_note.h"
#include "proto/pod.pb.h"

namespace muster::sim {
namespace {

constexpr int64_t kCoresPerGpu = 12;
constexpr int64_t kGibPerGpu = 128;
constexpr Duration kGiveUpAfter = std::chrono::hours(24);

class Replayer {
 public:
  Replayer(std::span<const TraceJob> jobs, const TraceCluster& cluster, VirtualLoop& loop,
           FakeApiServer& server, const ReplayOptions& options)
      : jobs_(jobs),
        cluster_(cluster),
        loop_(loop),
        store_(server.store()),
        options_(options),
        client_(server.Connect()),
        began_(loop.Now()),
        wall_began_(loop.WallNow()),
        outcomes_(jobs.size()) {}

  std::vector<JobOutcome> Run() {
    AddNodes();
    client_->Watch({.type = &kPods}, [this](const std::vector<WatchEvent>& events) {
      for (const WatchEvent& event : events) OnPodEvent(event);
    });
    for (size_t job = 0; job < jobs_.size(); ++job) {
      loop_.Advance(jobs_[job].submitted - now());
      Submit(job);
      const bool more_come_now = job + 1 < jobs_.size() && jobs_[job + 1].submitted == jobs_[job].submitted;
      if (!options_.on_progress || more_come_now) continue;
      loop_.RunUntilIdle();
      options_.on_progress(job + 1);
    }
    last_activity_ = now();
    while (!live_.empty() && (running_ > 0 || now() - last_activity_ < kGiveUpAfter))
      loop_.Advance(std::chrono::minutes(10));
    return std::move(outcomes_);
  }

 private:
  struct LiveJob {
    std::vector<std::string> pods;
    std::vector<size_t> hosts;
    Timer end;
  };
  struct LivePod {
    size_t job = 0;
    bool bound = false;
  };

  Duration now() const { return loop_.Now() - began_; }

  void AddNodes() {
    for (size_t index = 0; index < cluster_.hosts.size(); ++index) {
      const TraceHost& host = cluster_.hosts[index];
      host_indexes_[host.name] = index;
      if (cluster_.exists) continue;
      const int64_t gpus = host.gpus;
      Builder node = MakeNode(host.name, {{"cpu", Cat(gpus * kCoresPerGpu)},
                                          {"memory", Cat(gpus * kGibPerGpu, "Gi")},
                                          {cluster_.gpu_resource, Cat(gpus)}});
      for (size_t level = 0; level < host.path.size(); ++level)
        node.Labels({{cluster_.levels[level], host.path[level]}});
      store_.Put(kNodes, node.object());
    }
  }

  // GPUs are the bottleneck: a pod requests less than a proportional part of the other resources.
  k8s::Pod MakeMember(size_t job, const std::string& name, int64_t index, int64_t count) const {
    const TraceJob& spec = jobs_[job];
    const int64_t gpus = std::min(cluster_.gpus_per_host, spec.gpus - (index * cluster_.gpus_per_host));
    const int64_t shares = cluster_.exists ? 0 : std::max<int64_t>(gpus, 1);
    Builder builder = MakePod(Cat(name, "-", index), {{"cpu", Cat(shares * kCoresPerGpu * 2 / 3)},
                                                      {"memory", Cat(shares * kGibPerGpu / 2, "Gi")},
                                                      {cluster_.gpu_resource, Cat(gpus)}});
    builder.Spec(Cat(R"({"restartPolicy":"Never","priority":)", spec.priority, "}"));
    builder.Namespace(spec.ns);
    if (!spec.queue.empty()) builder.Labels({{"muster.sched/queue", spec.queue}});
    if (!spec.user.empty()) builder.Labels({{"muster.sched/user", spec.user}});
    if (spec.time_limit > Duration::zero())
      builder.Annotations({{"muster.sched/time-limit", FormatGoDuration(spec.time_limit)}});
    // The replay makes an evicted job's pods anew, as a controller would.
    builder.Json(Cat(
        R"({"metadata":{"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","controller":true,"name":"job-)",
        job, R"(","uid":"trace-job-)", job, R"("}]}})"));
    if (count > 1) builder.Gang(name, count);
    if (options_.decorate) options_.decorate(spec, count, builder);
    k8s::Pod pod = dynamic_cast<const k8s::Pod&>(builder.object());
    pod.mutable_metadata()->mutable_creation_timestamp()->set_seconds(absl::ToUnixSeconds(loop_.WallNow()));
    return pod;
  }

  void Submit(size_t job) {
    const int64_t count = PodCountOf(jobs_[job], cluster_);
    if (count > std::ssize(cluster_.hosts)) return;
    const std::string name = Cat("job-", job, "-", ++submissions_);
    LiveJob& live = live_[job];
    for (int64_t index = 0; index < count; ++index) {
      const k8s::Pod pod = MakeMember(job, name, index, count);
      live.pods.push_back(pod.metadata().name());
      pods_[live.pods.back()] = {job};
      store_.Put(kPods, pod);
    }
  }

  void OnPodEvent(const WatchEvent& event) {
    if (!event.object) return;
    const auto& pod = dynamic_cast<const k8s::Pod&>(*event.object);
    const auto found = pods_.find(pod.metadata().name());
    if (found == pods_.end()) return;
    const size_t job = found->second.job;
    if (event.type == WatchEvent::Type::kDelete || pod.metadata().has_deletion_timestamp()) {
      Stop(job);
      Submit(job);
    } else if (!pod.spec().node_name().empty() && !std::exchange(found->second.bound, true)) {
      OnBound(job, pod);
    } else if (const std::string* note = FindEntry(pod.metadata().annotations(), kPlanAnnotation)) {
      OnNote(outcomes_[job], *note);
    }
  }

  void OnNote(JobOutcome& outcome, const std::string& text) const {
    const std::optional<PlanNote> note = outcome.runs.empty() ? PlanNote::Parse(text) : std::nullopt;
    if (!note || !note->expected_start) return;
    const Duration start =
        absl::ToChronoNanoseconds(absl::FromUnixSeconds(*note->expected_start) - wall_began_);
    if (!outcome.estimate) outcome.estimate = start;
    if (note->is_bound) outcome.bound = std::min(start, outcome.bound.value_or(start));
  }

  void OnBound(size_t job, const k8s::Pod& pod) {
    if (const auto current = store_.Get<k8s::Pod>(kPods, jobs_[job].ns, pod.metadata().name())) {
      k8s::Pod started = *current;
      started.mutable_status()->mutable_start_time()->set_seconds(absl::ToUnixSeconds(loop_.WallNow()));
      store_.Put(kPods, started);
    }
    LiveJob& live = live_.at(job);
    live.hosts.push_back(host_indexes_.at(pod.spec().node_name()));
    if (live.hosts.size() < live.pods.size()) return;
    ++running_;
    outcomes_[job].runs.push_back({.start = now(), .hosts = live.hosts});
    live.end = loop_.After(jobs_[job].duration, [this, job] {
      outcomes_[job].finished = true;
      Stop(job);
    });
  }

  void Stop(size_t job) {
    const LiveJob live = std::move(live_.extract(job).mapped());
    if (live.hosts.size() == live.pods.size()) {
      --running_;
      outcomes_[job].runs.back().end = now();
      last_activity_ = now();
    }
    for (const std::string& name : live.pods) {
      pods_.erase(name);
      store_.Delete(kPods, jobs_[job].ns, name);
    }
  }

  std::span<const TraceJob> jobs_;
  const TraceCluster& cluster_;
  VirtualLoop& loop_;
  ObjectStore& store_;
  const ReplayOptions& options_;
  std::unique_ptr<ApiServer> client_;
  TimePoint began_;
  absl::Time wall_began_;
  std::vector<JobOutcome> outcomes_;
  absl::flat_hash_map<std::string, size_t> host_indexes_;
  absl::flat_hash_map<size_t, LiveJob> live_;
  absl::flat_hash_map<std::string, LivePod> pods_;
  size_t submissions_ = 0;
  size_t running_ = 0;
  Duration last_activity_{};
};

}  // namespace

int64_t PodCountOf(const TraceJob& job, const TraceCluster& cluster) {
  return std::max<int64_t>(1, (job.gpus + cluster.gpus_per_host - 1) / cluster.gpus_per_host);
}

int64_t PodCountOf(std::span<const TraceJob> jobs, const TraceCluster& cluster) {
  int64_t pods = 0;
  for (const TraceJob& job : jobs) {
    // A job that needs more hosts than there are is never submitted.
    if (const int64_t count = PodCountOf(job, cluster); count <= std::ssize(cluster.hosts)) pods += count;
  }
  return pods;
}

std::vector<JobOutcome> Replay(std::span<const TraceJob> jobs, const TraceCluster& cluster, VirtualLoop& loop,
                               FakeApiServer& server, const ReplayOptions& options) {
  return Replayer(jobs, cluster, loop, server, options).Run();
}

}  // namespace muster::sim
