#include <algorithm>
#include <numeric>
#include <set>

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "base/text_table.h"
#include "cmd/scheduler/subcommands/simulate/trace_run.h"
#include "cmd/scheduler/subcommands/simulate/wording.h"

namespace muster {
namespace {

std::string_view StateOf(const sim::JobOutcome& outcome) {
  if (outcome.finished) return "finished";
  return outcome.runs.empty() ? "never started" : "evicted";
}

std::string_view StateOf(const InputPod& pod) {
  if (pod.state == InputPod::State::kRunning) return "running";
  return pod.state == InputPod::State::kWaiting ? "waiting" : "lost";
}

// Returns the nodes of the job's last run, each once, in the order of its pods.
std::vector<std::string> NodesOfLastRun(const sim::JobOutcome& outcome, const sim::TraceCluster& cluster) {
  std::vector<std::string> nodes;
  if (outcome.runs.empty()) return nodes;
  std::set<size_t> seen;
  for (const size_t host : outcome.runs.back().hosts) {
    if (seen.insert(host).second) nodes.push_back(cluster.hosts[host].name);
  }
  return nodes;
}

// Returns the pods that did more than run from beginning to end.
std::vector<const InputPod*> DisturbedOf(const std::vector<InputPod>& pods) {
  std::vector<const InputPod*> disturbed;
  for (const InputPod& pod : pods) {
    if (pod.waited || pod.evictions > 0 || pod.state != InputPod::State::kRunning) disturbed.push_back(&pod);
  }
  return disturbed;
}

std::string JobsAsText(const TraceRun& run) {
  constexpr size_t kMaxNamed = 4;
  constexpr size_t kMaxCellBytes = 64;
  std::vector<size_t> shown(run.outcomes.size());
  std::iota(shown.begin(), shown.end(), 0);
  if (const size_t count = wording::RowsToShow(shown.size()); count < shown.size()) {
    const auto wait = [&](size_t job) {
      return run.outcomes[job].finished ? *run.WaitOf(job) : Duration::max();
    };
    std::ranges::partial_sort(shown, shown.begin() + static_cast<ptrdiff_t>(count), std::greater(), wait);
    shown.resize(count);
  }
  // One long cell would widen every row.
  const auto cell = [](const std::string& text) {
    return text.empty() ? "-" : Truncated(text, kMaxCellBytes);
  };
  std::vector<std::vector<std::string>> rows{{"JOB", "QUEUE", "USER", "GPUS", "SUBMITTED", "WAITED", "ENDED",
                                              "EVICTIONS", "GPU HOURS LOST", "WHERE OR WHY"}};
  rows.reserve(shown.size() + 1);
  for (const size_t index : shown) {
    const sim::TraceJob& job = run.trace.jobs[index];
    const sim::JobOutcome& outcome = run.outcomes[index];
    const std::vector<std::string> nodes = NodesOfLastRun(outcome, run.cluster);
    const std::string where =
        nodes.size() <= kMaxNamed ? absl::StrJoin(nodes, " ") : Counted(std::ssize(nodes), "node");
    rows.push_back({cell(job.id), cell(job.queue), cell(job.user), Cat(job.gpus),
                    wording::Clock(job.submitted),
                    outcome.runs.empty() ? "-" : wording::Clock(*run.WaitOf(index)),
                    outcome.finished ? wording::Clock(outcome.runs.back().end) : "-",
                    Cat(outcome.evictions()), wording::Fixed(sim::GpuHoursLost(job, outcome), 1),
                    outcome.finished ? where : Cat(StateOf(outcome), ": ", outcome.reason)});
  }
  return Cat(AlignColumns(rows),
             wording::RowsLeftOff(shown.size(), run.outcomes.size(), "jobs that waited longest"), "\n");
}

std::string InputPodsAsText(const std::vector<InputPod>& all) {
  std::vector<const InputPod*> pods = DisturbedOf(all);
  if (pods.empty()) return "";
  std::ranges::partition(pods, [](const InputPod* pod) { return pod->state != InputPod::State::kRunning; });
  const size_t count = wording::RowsToShow(pods.size());
  std::ranges::sort(pods.begin(), pods.begin() + static_cast<ptrdiff_t>(count));
  std::vector<std::vector<std::string>> rows{
      {"POD OF THE INPUT", "WAITED", "EVICTIONS", "GPU HOURS LOST", "STATE", "WHERE OR WHY"}};
  for (const InputPod* pod : std::span(pods).first(count)) {
    rows.push_back(
        {Cat(pod->ns, "/", pod->name), pod->first_start ? wording::Clock(*pod->first_start) : "-",
         Cat(pod->evictions), wording::Fixed(pod->gpu_hours_lost, 1), std::string(StateOf(*pod)),
         Cat(pod->node, pod->reason, pod->evicted_for.empty() ? "" : Cat(" (", pod->evicted_for, ")"))});
  }
  return Cat(AlignColumns(rows), wording::RowsLeftOff(count, pods.size(), "pods that fared worst"), "\n");
}

std::string TextMember(std::string_view name, const std::string& text) {
  return text.empty() ? "" : Cat(", \"", name, "\": ", JsonString(text));
}

std::string JobAsJson(const TraceRun& run, size_t index) {
  const sim::TraceJob& job = run.trace.jobs[index];
  const sim::JobOutcome& outcome = run.outcomes[index];
  return Cat(R"({"id": )", JsonString(job.id), TextMember("queue", job.queue), TextMember("user", job.user),
             R"(, "gpus": )", job.gpus, R"(, "state": ")", StateOf(outcome), R"(", "submitSeconds": )",
             wording::Seconds(job.submitted), R"(, "durationSeconds": )", wording::Seconds(job.duration),
             R"(, "waitSeconds": )", outcome.runs.empty() ? "null" : wording::Seconds(*run.WaitOf(index)),
             R"(, "endSeconds": )", outcome.finished ? wording::Seconds(outcome.runs.back().end) : "null",
             R"(, "evictions": )", outcome.evictions(), R"(, "gpuHoursLost": )",
             sim::GpuHoursLost(job, outcome), R"(, "nodes": )",
             wording::JsonStrings(NodesOfLastRun(outcome, run.cluster)), TextMember("reason", outcome.reason),
             "}");
}

std::string InputPodAsJson(const InputPod& pod) {
  return Cat(R"({"namespace": )", JsonString(pod.ns), R"(, "name": )", JsonString(pod.name),
             R"(, "state": ")", StateOf(pod), "\"", TextMember("node", pod.node),
             pod.first_start ? Cat(R"(, "waitSeconds": )", wording::Seconds(*pod.first_start)) : "",
             R"(, "evictions": )", pod.evictions, R"(, "gpuHoursLost": )", pod.gpu_hours_lost,
             TextMember("evictedFor", pod.evicted_for), TextMember("reason", pod.reason), "}");
}

std::string WaitsAsJson(const sim::Waits& waits) {
  return Cat(R"("jobs": )", waits.jobs, R"(, "meanSeconds": )", wording::Seconds(waits.mean),
             R"(, "medianSeconds": )", wording::Seconds(waits.median), R"(, "p99Seconds": )",
             wording::Seconds(waits.p99), R"(, "maxSeconds": )", wording::Seconds(waits.longest));
}

std::string EstimatesAsJson(const sim::Estimates& estimates) {
  return Cat(R"({"jobs": )", estimates.jobs, R"(, "late": )", estimates.late, R"(, "meanErrorSeconds": )",
             wording::Seconds(estimates.mean_error), R"(, "medianErrorSeconds": )",
             wording::Seconds(estimates.median_error), R"(, "bounds": )", estimates.bounds,
             R"(, "boundsMissed": )", estimates.bounds_missed, "}");
}

// Returns a JSON list with a line for each item.
template <typename Items, typename AsJson>
std::string LinesOf(const Items& items, AsJson as_json) {
  std::vector<std::string> lines;
  lines.reserve(items.size());
  for (const auto& item : items) lines.push_back(as_json(item));
  return wording::JsonLines(lines);
}

std::string GroupAsJson(const std::pair<const std::string, sim::GroupFigures>& group) {
  const auto& [name, each] = group;
  return Cat(R"({"name": )", JsonString(name), ", ", WaitsAsJson(each.waits), R"(, "meanDelaySeconds": )",
             wording::Seconds(each.mean_delay), R"(, "gpuHours": )", each.gpu_hours, R"(, "gpuHoursLost": )",
             each.gpu_hours_lost, R"(, "evictions": )", each.evictions, R"(, "unfinished": )",
             each.unfinished, "}");
}

}  // namespace

// The summary comes last, so that it is what stays on the screen.
std::string TraceRun::AsText() const {
  const int64_t hosts =
      std::ranges::count_if(cluster.hosts, [](const sim::TraceHost& host) { return host.gpus > 0; });
  std::string text =
      Cat(JobsAsText(*this), InputPodsAsText(input_pods), Counted(std::ssize(trace.jobs), "job"), " over ",
          std::round(10 * sim::HoursIn(trace.jobs.back().submitted)) / 10, " hours, on ",
          Counted(hosts, "node"), " with ", history.gpus, " GPUs\n");
  size_t left_out = 0;
  for (const sim::Trace::LeftOut& each : trace.left_out) left_out += each.rows;
  if (left_out > 0) text += Cat("  rows left out              ", left_out, "\n");
  if (!input_pods.empty()) {
    text += Cat("  pods of the input          ", InputPodsThatAre(InputPod::State::kRunning), " running, ",
                InputPodsThatAre(InputPod::State::kWaiting), " waiting and ",
                InputPodsThatAre(InputPod::State::kLost), " lost at the end\n");
  }
  return text + sim::FiguresAsText(history.figures);
}

std::string TraceRun::AsJson() const {
  const sim::Figures& figures = history.figures;
  const auto waits = [](const auto& each) {
    return Cat(R"({"gpus": )", each.first, ", ", WaitsAsJson(each.second), "}");
  };
  const auto left_out = [](const sim::Trace::LeftOut& each) {
    return Cat(R"({"reason": )", JsonString(each.reason), R"(, "rows": )", each.rows, R"(, "firstLine": )",
               each.first_line, "}");
  };
  const auto job = [this](const sim::TraceJob& each) {
    return JobAsJson(*this, static_cast<size_t>(&each - trace.jobs.data()));
  };
  const std::vector<std::pair<std::string_view, std::string>> members{
      {"jobs", Cat(trace.jobs.size())},
      {"unfinished", Cat(figures.unfinished)},
      {"neverStarted", Cat(figures.never_started)},
      {"evictions", Cat(figures.evictions)},
      {"gpus", Cat(history.gpus)},
      {"allocation", Cat(figures.allocation)},
      {"allocationWhileJobsWait", Cat(figures.allocation_while_jobs_wait)},
      {"timeWithJobsWaiting", Cat(figures.time_with_jobs_waiting)},
      {"racksPerGang", Cat(figures.racks_per_gang)},
      {"leastRacksPerGang", Cat(figures.least_racks_per_gang)},
      {"waits", LinesOf(figures.waits_by_gpus, waits)},
      {"gpuHoursLost", Cat(figures.gpu_hours_lost)},
      {"estimates", EstimatesAsJson(figures.estimates)},
      {"queues", LinesOf(figures.by_queue, GroupAsJson)},
      {"users", LinesOf(figures.by_user, GroupAsJson)},
      {"unreadColumns", wording::JsonStrings(trace.unread_columns)},
      {"leftOut", LinesOf(trace.left_out, left_out)},
      {"inputPods", Cat(R"({"running": )", InputPodsThatAre(InputPod::State::kRunning), R"(, "waiting": )",
                        InputPodsThatAre(InputPod::State::kWaiting), R"(, "lost": )",
                        InputPodsThatAre(InputPod::State::kLost), "}")},
      {"inputPodRows",
       LinesOf(DisturbedOf(input_pods), [](const InputPod* pod) { return InputPodAsJson(*pod); })},
      {"onMissingNodes", LinesOf(on_missing_nodes,
                                 [](const sim::Omissions::PodOnNode& pod) {
                                   return Cat(R"({"namespace": )", JsonString(pod.ns), R"(, "name": )",
                                              JsonString(pod.name), R"(, "node": )", JsonString(pod.node),
                                              "}");
                                 })},
      {"jobRows", LinesOf(trace.jobs, job)}};
  const auto member = [](std::string* out, const auto& each) {
    *out += Cat("\n  \"", each.first, "\": ", each.second);
  };
  return Cat("{", absl::StrJoin(members, ",", member), "\n}\n");
}

}  // namespace muster
