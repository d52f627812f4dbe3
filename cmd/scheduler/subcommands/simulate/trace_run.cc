#include "cmd/scheduler/subcommands/simulate/trace_run.h"

#include <algorithm>
#include <iostream>

#include <unistd.h>

#include "base/text.h"

namespace muster {
namespace {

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

// Adds to a pod of the job all that it asks for besides GPUs.
void AddRequests(const sim::TraceJob& job, const TraceSetup& setup, sim::Builder& pod) {
  if (!job.gpu_model.empty()) pod.Spec(setup.affinities.at(job.gpu_model));
  if (!job.required_topology.empty())
    pod.Annotations({{"muster.sched/required-topology", job.required_topology}});
  if (!job.preferred_topology.empty())
    pod.Annotations({{"muster.sched/preferred-topology", job.preferred_topology}});
  if (setup.trace.priorities_only_order) pod.Spec(R"({"preemptionPolicy":"Never"})");
}

}  // namespace

TraceRun ReplayTrace(TraceSetup setup, Sandbox& sandbox) {
  const std::vector<sim::TraceJob>& jobs = setup.trace.jobs;
  const std::string spec =
      Cat(R"({"schedulerName":)", JsonString(sandbox.View().profiles[0]->scheduler_name.text()),
          R"(,"tolerations":[{"operator":"Exists","key":)", JsonString(setup.cluster.gpu_resource), "}]}");
  TraceRun run;
  ProgressBar bar(jobs.size());
  const sim::ReplayOptions options{
      .decorate = [&](const sim::TraceJob& job, int64_t /*pods*/,
                      sim::Builder& pod) { AddRequests(job, setup, pod.Spec(spec)); },
      .on_progress =
          [&](size_t arrived) {
            bar.Show(arrived);
            if (arrived == jobs.size()) run.overview = explain::TakeOverview(sandbox.View());
          }};
  sandbox.server.SetFaults([](const ApiRequest& request) {
    return request.type == &kEvents ? sim::Fault{.reply = ApiReply{.code = 201}} : sim::Fault{};
  });
  InputPods input_pods(sandbox);
  sandbox.scheduler.StartScheduling();
  run.outcomes = sim::Replay(jobs, setup.cluster, sandbox.loop, sandbox.server, options);
  run.input_pods = input_pods.Finish();
  run.on_missing_nodes = sandbox.omissions.stranded;

  run.history = {sim::LoadOverTime(jobs, run.outcomes), sim::GpusOf(setup.cluster),
                 sim::FiguresOf(jobs, setup.cluster, run.outcomes)};
  for (InputPod& pod : run.input_pods) {
    run.history.figures.evictions += pod.evictions;
    run.history.figures.gpu_hours_lost += pod.gpu_hours_lost;
    pod.reason = sim::WithJobIds(pod.reason, jobs);
  }
  run.overview.add_caveats("The queue and the nodes are shown as of the last arrival.");
  run.trace = std::move(setup.trace);
  run.cluster = std::move(setup.cluster);
  return run;
}

bool TraceRun::all_placed() const {
  return history.figures.unfinished == 0 && InputPodsThatAre(InputPod::State::kRunning) == input_pods.size();
}

std::optional<Duration> TraceRun::WaitOf(size_t job) const {
  if (outcomes[job].runs.empty()) return std::nullopt;
  return outcomes[job].runs[0].start - trace.jobs[job].submitted;
}

size_t TraceRun::InputPodsThatAre(InputPod::State state) const {
  return static_cast<size_t>(std::ranges::count(input_pods, state, &InputPod::state));
}

}  // namespace muster
