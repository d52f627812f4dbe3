// The referee of the race; bench/race/run.sh gives it a control plane.
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "bench/race/heat.h"
#include "bench/race/report.h"

namespace muster::race {
namespace {

void AddClusterOptions(CLI::App& command, Heat& heat) {
  command.add_option("--cluster", heat.cluster, "The folder of a control plane made for the race")
      ->required()
      ->check(CLI::ExistingDirectory);
  command.add_option("--nodes", heat.size.nodes)->required()->check(CLI::Range(1, 50'000));
  command.add_option("--pods", heat.size.pods)->required()->check(CLI::Range(2, 999'999));
}

absl::Status PrintHeat(const Heat& heat) {
  const absl::StatusOr<Result> result = RunHeat(heat);
  if (result.ok()) std::cout << ToLine(*result) << '\n';
  return result.status();
}

absl::Status PrintReport(const std::string& path, const std::string& chart_path) {
  const absl::StatusOr<std::vector<Race>> races = ReadRaces(path);
  if (!races.ok()) return races.status();
  std::cout << Report(*races);
  if (chart_path.empty()) return absl::OkStatus();
  std::ofstream chart(chart_path);
  chart << Chart(*races);
  return chart.flush() ? absl::OkStatus() : absl::UnknownError(Cat("cannot write ", chart_path));
}

void PrintWorkloads() {
  for (const Workload& workload : Workloads()) {
    std::cout << workload.name << ' ' << workload.size.nodes << 'x' << workload.size.pods << ' ' << kMuster;
    if (workload.has_ceiling) std::cout << ' ' << kCeiling;
    if (!workload.gangs) std::cout << ' ' << kKubeScheduler;
    std::cout << '\n';
  }
}

int Main(int argc, char** argv) {
  std::vector<std::string> workloads;
  for (const Workload& workload : Workloads()) workloads.emplace_back(workload.name);

  Heat heat;
  std::string workload;
  std::string results;
  std::string chart;
  CLI::App app("Races schedulers on a real control plane. bench/race/run.sh runs a whole race.");
  app.require_subcommand(1);

  CLI::App* fill = app.add_subcommand("fill", "Create a workload's objects in an empty cluster");
  CLI::App* run = app.add_subcommand("heat", "Run one contestant on them, and print one line of results");
  for (CLI::App* command : {fill, run}) {
    AddClusterOptions(*command, heat);
    command->add_option("--workload", workload)->required()->check(CLI::IsMember(workloads));
  }
  run->add_option("--contestant", heat.contestant)
      ->required()
      ->check(CLI::IsMember({std::string(kMuster), std::string(kKubeScheduler), std::string(kCeiling)}));
  run->add_option("--program", heat.program, "The scheduler to start")->required()->check(CLI::ExistingFile);
  run->add_option("--port", heat.port, "A free port for its metrics")->required();

  CLI::App* report =
      app.add_subcommand("report", "Print medians, ratios and targets from a file of such lines");
  report->add_option("file", results)->required();
  report->add_option("--chart", chart, "Also draw the rates in this SVG file");
  CLI::App* list =
      app.add_subcommand("workloads", "Print each workload, its size, and the contestants that can run it");
  CLI::App* bind_only = app.add_subcommand("bind-only", "Be the ceiling");
  AddClusterOptions(*bind_only, heat);

  CLI11_PARSE(app, argc, argv);
  heat.workload = FindWorkload(workload);
  absl::Status status;
  if (fill->parsed()) status = FillCluster(heat);
  if (run->parsed()) status = PrintHeat(heat);
  if (report->parsed()) status = PrintReport(results, chart);
  if (list->parsed()) PrintWorkloads();
  if (bind_only->parsed()) status = BindOnly(heat);
  if (!status.ok()) std::cerr << "muster-race: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace muster::race

int main(int argc, char** argv) { return muster::race::Main(argc, argv); }
