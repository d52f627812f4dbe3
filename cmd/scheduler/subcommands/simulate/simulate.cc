#include <fstream>

#include "cmd/scheduler/options/settings.h"
#include "cmd/scheduler/options/shadow.h"
#include "cmd/scheduler/subcommands/console.h"
#include "cmd/scheduler/subcommands/simulate/placement_run.h"
#include "cmd/scheduler/subcommands/simulate/simulate_input.h"
#include "cmd/scheduler/subcommands/simulate/trace_run.h"
#include "cmd/scheduler/subcommands/subcommands.h"
#include "sim/trace/replay.h"

namespace muster {
namespace {

constexpr int kSomeWait = 1;

absl::Status WriteReport(const std::string& path, const std::string& page) {
  std::ofstream file(path, std::ios::binary);
  if (file << page << std::flush) return absl::OkStatus();
  return absl::UnavailableError(
      Cat("--report: cannot write ", path, ": ", std::generic_category().message(errno)));
}

// `Run` is a PlacementRun or a TraceRun.
template <typename Run>
int Conclude(const SimulateArguments& arguments, const Run& run, const explain::History* history) {
  absl::Status written = console::Print(arguments.json ? run.AsJson() : run.AsText());
  if (!arguments.report.empty())
    written.Update(WriteReport(
        arguments.report,
        explain::RenderPage(arguments.from_cluster ? "simulation of the live cluster" : "simulation",
                            run.overview, history)));
  if (!written.ok()) return console::Fail(written, kOtherFailure);
  return run.all_placed() ? 0 : kSomeWait;
}

}  // namespace

int RunSimulate(const std::vector<std::string>& arguments, const PluginCatalog& catalog) {
  const absl::StatusOr<SimulateArguments> parsed = ParseSimulateArguments(arguments);
  if (!parsed.ok()) return console::Misused("simulate", parsed.status());
  if (parsed->help) return console::Print(*parsed->help).ok() ? 0 : kOtherFailure;
  absl::StatusOr<SchedulerConfig> config =
      LoadSettings({.config = parsed->config(), .shadow = true}, catalog);
  if (!config.ok()) return console::Fail(config.status(), console::kBadInput);
  const absl::StatusOr<std::vector<sim::TraceJob>> jobs =
      parsed->trace.empty() ? std::vector<sim::TraceJob>() : sim::ReadJobs(parsed->trace);
  if (!jobs.ok()) return console::Fail(jobs.status(), console::kBadInput);
  for (const std::string& warning : config->warnings) console::Note(warning);
  if (!config->extenders.empty()) console::Note("extenders are not asked");
  MakeShadow(*config);
  // Events wake whatever can start, so trying the whole queue again now and then would only cost time.
  config->max_unschedulable_wait = std::chrono::hours(24);

  if (!parsed->trace.empty()) config->plan_interval = sim::kPlanIntervalOfReplays;
  Sandbox sandbox(*config);
  if (const std::optional<int> failed = Fill(*parsed, *config, sandbox)) return *failed;
  if (parsed->trace.empty()) {
    PlacementRun run = PlaceWaitingPods(sandbox);
    if (!parsed->report.empty()) explain::ExplainFirstJobs(sandbox.View(), run.overview);
    return Conclude(*parsed, run, nullptr);
  }
  const absl::StatusOr<TraceRun> run = ReplayTrace(*jobs, sandbox);
  return run.ok() ? Conclude(*parsed, *run, &run->history) : console::Fail(run.status(), console::kBadInput);
}

}  // namespace muster
