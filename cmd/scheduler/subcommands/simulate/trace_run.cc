#include "cmd/scheduler/subcommands/simulate/trace_run.h"

#include <iostream>
#include <map>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>
#include <unistd.h>

#include "base/spelling.h"
#include "base/text.h"
#include "plugins/queues/definitions/spec.h"
#include "sim/input/expansion_budget.h"

namespace muster {
namespace {

// Uses the most common kind of accelerator. A pod takes at most as many as most hosts have.
sim::TraceCluster TraceClusterOf(const SchedulerView& view) {
  const v1::Overview overview = explain::TakeOverview(view);
  const auto allocatable = [&](const v1::Overview::Node& host) {
    return AmountOf(view.cluster.node(*view.cluster.Find(Symbol(host.name()))).allocatable,
                    Symbol(host.resource()));
  };
  std::map<std::pair<std::string, int64_t>, size_t> kinds;
  for (const v1::Overview::Node& host : overview.nodes()) {
    if (!host.resource().empty()) ++kinds[{host.resource(), allocatable(host)}];
  }
  sim::TraceCluster cluster{.exists = true};
  if (kinds.empty()) return cluster;
  std::tie(cluster.gpu_resource, cluster.gpus_per_host) =
      std::ranges::max_element(kinds, {}, [](const auto& kind) { return kind.second; })->first;
  // A job without GPUs may land on any node.
  for (const v1::Overview::Node& host : overview.nodes())
    cluster.hosts.push_back({host.name(),
                             {host.path().begin(), host.path().end()},
                             host.resource() == cluster.gpu_resource ? allocatable(host) : 0});
  return cluster;
}

class ProgressBar {
 public:
  explicit ProgressBar(size_t total) : total_(total) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (percent_) std::cerr << "\r\x1b[K" << std::flush;
  }

  void Show(size_t done) {
    constexpr size_t kWidth = 40;
    const size_t percent = 100 * done / total_;
    if (!is_terminal_ || std::exchange(percent_, percent) == percent) return;
    const size_t filled = kWidth * done / total_;
    std::cerr << Cat("\r[", std::string(filled, '#'), std::string(kWidth - filled, '.'), "] ", done, " of ",
                     total_, " jobs have arrived")
              << std::flush;
  }

 private:
  size_t total_;
  bool is_terminal_ = isatty(STDERR_FILENO) == 1;
  std::optional<size_t> percent_;
};

double SecondsIn(Duration span) { return std::chrono::duration<double>(span).count(); }

std::string WaitsAsJson(const sim::Waits& waits) {
  return Cat(R"("jobs": )", waits.jobs, R"(, "meanSeconds": )", SecondsIn(waits.mean),
             R"(, "medianSeconds": )", SecondsIn(waits.median), R"(, "p99Seconds": )", SecondsIn(waits.p99),
             R"(, "maxSeconds": )", SecondsIn(waits.longest));
}

std::string EstimatesAsJson(const sim::Estimates& estimates) {
  return Cat(R"({"jobs": )", estimates.jobs, R"(, "late": )", estimates.late, R"(, "meanErrorSeconds": )",
             SecondsIn(estimates.mean_error), R"(, "medianErrorSeconds": )",
             SecondsIn(estimates.median_error), R"(, "bounds": )", estimates.bounds, R"(, "boundsMissed": )",
             estimates.bounds_missed, "}");
}

std::string GroupsAsJson(const std::map<std::string, sim::GroupFigures>& groups) {
  std::vector<std::string> rows;
  rows.reserve(groups.size());
  for (const auto& [name, each] : groups) {
    rows.push_back(Cat("\n    {\"name\": ", JsonString(name), ", ", WaitsAsJson(each.waits),
                       R"(, "meanDelaySeconds": )", SecondsIn(each.mean_delay), R"(, "gpuHours": )",
                       each.gpu_hours, R"(, "gpuHoursLost": )", each.gpu_hours_lost, R"(, "evictions": )",
                       each.evictions, R"(, "unfinished": )", each.unfinished, "}"));
  }
  return rows.empty() ? "[]" : Cat("[", absl::StrJoin(rows, ","), "\n  ]");
}

// Puts each job in a namespace that may use its queue.
absl::Status AssignNamespaces(const SchedulerView& view, std::vector<sim::TraceJob>& jobs) {
  if (view.quotas() == nullptr) return absl::OkStatus();
  const std::vector<QueueStatus> all = view.quotas()->Describe();
  absl::flat_hash_map<std::string_view, const QueueStatus*> by_name;
  std::vector<std::string_view> names;
  names.reserve(all.size());
  for (const QueueStatus& queue : all) {
    by_name.try_emplace(names.emplace_back(queues::NameIn(queue.key)), &queue);
  }
  for (sim::TraceJob& job : jobs) {
    if (job.queue.empty()) continue;
    const auto found = by_name.find(job.queue);
    if (found == by_name.end()) {
      return absl::InvalidArgumentError(Cat("--trace: job ", Quoted(job.id), " names the queue ",
                                            Quoted(job.queue), ", which is not defined",
                                            DidYouMean(job.queue, names)));
    }
    // No queue can list this name, as no namespace can have it.
    job.ns = found->second->ns.empty() ? "Unlisted" : found->second->ns.text();
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TraceRun> ReplayTrace(std::vector<sim::TraceJob> jobs, Sandbox& sandbox) {
  const SchedulerView view = sandbox.View();
  if (absl::Status assigned = AssignNamespaces(view, jobs); !assigned.ok()) return assigned;
  const sim::TraceCluster cluster = TraceClusterOf(view);
  if (cluster.hosts.empty())
    return absl::InvalidArgumentError(
        "--trace needs nodes with accelerators, such as nvidia.com/gpu, and found none");
  if (const int64_t pods = sim::PodCountOf(jobs, cluster); pods > sim::ExpansionBudget::kMaxPods) {
    return absl::InvalidArgumentError(Cat("--trace: its jobs have ", pods,
                                          " pods on these nodes, and the limit is ",
                                          sim::ExpansionBudget::kMaxPods, "; replay a part of it"));
  }
  const std::string spec =
      Cat(R"({"schedulerName":)", JsonString(view.profiles[0]->scheduler_name.text()),
          R"(,"tolerations":[{"operator":"Exists","key":)", JsonString(cluster.gpu_resource), "}]}");

  TraceRun run;
  run.jobs = jobs.size();
  run.span = jobs.back().submitted;
  run.hosts = static_cast<size_t>(
      std::ranges::count_if(cluster.hosts, [](const sim::TraceHost& host) { return host.gpus > 0; }));
  ProgressBar bar(jobs.size());
  const sim::ReplayOptions options{
      .decorate = [&](const sim::TraceJob& /*job*/, int64_t /*pods*/, sim::Builder& pod) { pod.Spec(spec); },
      .on_progress =
          [&](size_t arrived) {
            bar.Show(arrived);
            if (arrived == jobs.size()) run.overview = explain::TakeOverview(sandbox.View());
          }};
  absl::flat_hash_set<std::string> of_input;
  view.pods.ForEach([&](const PodPtr& pod) { of_input.insert(pod->Key()); });
  sandbox.server.SetFaults([of_input = std::move(of_input)](const ApiRequest& request) {
    // Nothing here would make a moved pod of the input again.
    if (request.subresource == "eviction" && of_input.contains(ObjectKey(request.ns, request.name)))
      return sim::Fault{.reply = ApiReply{.code = 429}};
    return request.type == &kEvents ? sim::Fault{.reply = ApiReply{.code = 201}} : sim::Fault{};
  });
  sandbox.scheduler.StartScheduling();
  const std::vector<sim::JobOutcome> outcomes =
      sim::Replay(jobs, cluster, sandbox.loop, sandbox.server, options);
  run.history = {sim::LoadOverTime(jobs, outcomes), sim::GpusOf(cluster),
                 sim::FiguresOf(jobs, cluster, outcomes)};
  run.overview.add_caveats("The queue and the nodes are shown as of the last arrival.");
  return run;
}

std::string TraceRun::AsText() const {
  return Cat(Counted(static_cast<int64_t>(jobs), "job"), " over ", std::round(10 * sim::HoursIn(span)) / 10,
             " hours, on ", Counted(static_cast<int64_t>(hosts), "node"), " with ", history.gpus, " GPUs\n",
             sim::FiguresAsText(history.figures));
}

std::string TraceRun::AsJson() const {
  const sim::Figures& figures = history.figures;
  std::vector<std::string> waits;
  waits.reserve(figures.waits_by_gpus.size());
  for (const auto& [gpus, each] : figures.waits_by_gpus) {
    waits.push_back(Cat("\n    {\"gpus\": ", gpus, ", ", WaitsAsJson(each), "}"));
  }
  return Cat("{\n  \"jobs\": ", jobs, ",\n  \"unfinished\": ", figures.unfinished,
             ",\n  \"evictions\": ", figures.evictions, ",\n  \"gpus\": ", history.gpus,
             ",\n  \"allocation\": ", figures.allocation,
             ",\n  \"allocationWhileJobsWait\": ", figures.allocation_while_jobs_wait,
             ",\n  \"timeWithJobsWaiting\": ", figures.time_with_jobs_waiting,
             ",\n  \"racksPerGang\": ", figures.racks_per_gang,
             ",\n  \"leastRacksPerGang\": ", figures.least_racks_per_gang, ",\n  \"waits\": [",
             absl::StrJoin(waits, ","), "\n  ],\n  \"gpuHoursLost\": ", figures.gpu_hours_lost,
             ",\n  \"estimates\": ", EstimatesAsJson(figures.estimates),
             ",\n  \"queues\": ", GroupsAsJson(figures.by_queue),
             ",\n  \"users\": ", GroupsAsJson(figures.by_user), "\n}\n");
}

}  // namespace muster
