// The referee of the race; bench/race/run.sh gives it a fresh control plane for each heat.
#include <iostream>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "bench/race/heat.h"

namespace muster::race {
namespace {

void AddClusterOptions(CLI::App& command, Heat& heat) {
  command.add_option("--kubeconfig", heat.kubeconfig, "Of a control plane made for this heat")->required();
  command.add_option("--nodes", heat.nodes)->default_val(5000)->check(CLI::Range(1, 99999));
  command.add_option("--pods", heat.pods)->default_val(5000)->check(CLI::Range(2, 999999));
}

absl::Status PrintHeat(const Heat& heat) {
  if (heat.pods > heat.nodes * PodsPerNode(*heat.workload)) {
    return absl::InvalidArgumentError(Cat("--pods: a node holds only ", PodsPerNode(*heat.workload)));
  }
  if (heat.contestant != kCeiling && heat.program.empty()) {
    return absl::InvalidArgumentError(Cat("--program is needed for ", heat.contestant));
  }
  const absl::StatusOr<Result> result = RunHeat(heat);
  if (result.ok()) std::cout << ToLine(*result) << '\n';
  return result.status();
}

absl::Status PrintReport(const std::string& path) {
  const absl::StatusOr<std::vector<Result>> results = ReadResults(path);
  if (results.ok()) std::cout << Report(*results);
  return results.status();
}

void PrintWorkloads() {
  for (const Workload& workload : Workloads()) {
    std::cout << workload.name << ' ' << workload.targets.nodes << 'x' << workload.targets.pods << ' '
              << (workload.targets.share_of_plain > 0 ? kPlainWorkload : "-") << ' ' << kMuster;
    // It writes no claims, so for devices it would be no ceiling that a scheduler can near.
    if (!workload.devices) std::cout << ' ' << kCeiling;
    if (workload.kube_scheduler_can_run) std::cout << ' ' << kKubeScheduler;
    std::cout << '\n';
  }
}

int Main(int argc, char** argv) {
  std::vector<std::string> workloads;
  for (const Workload& workload : Workloads()) workloads.emplace_back(workload.name);
  Heat heat;
  std::string workload;
  std::string results;

  CLI::App app("Races schedulers on a real control plane. bench/race/run.sh runs a whole race.");
  app.require_subcommand(1);
  CLI::App* run =
      app.add_subcommand("heat", "Fill an empty cluster, run one contestant and print one line of results");
  AddClusterOptions(*run, heat);
  run->add_option("--workload", workload)->default_val("plain")->check(CLI::IsMember(workloads));
  run->add_option("--contestant", heat.contestant)
      ->required()
      ->check(CLI::IsMember({std::string(kMuster), std::string(kKubeScheduler), std::string(kCeiling)}));
  run->add_option("--program", heat.program, "The scheduler to start")->check(CLI::ExistingFile);
  run->add_option("--folder", heat.folder, "For its configuration and log")
      ->required()
      ->check(CLI::ExistingDirectory);
  CLI::App* report =
      app.add_subcommand("report", "Print medians, ratios and targets from a file of such lines");
  report->add_option("file", results)->required();
  CLI::App* list = app.add_subcommand(
      "workloads", "Print each workload, its size, its baseline or -, and the contestants that can run it");
  CLI::App* bind_only = app.add_subcommand("bind-only", "Be the ceiling");
  AddClusterOptions(*bind_only, heat);
  CLI11_PARSE(app, argc, argv);

  heat.workload = FindWorkload(workload);
  absl::Status status;
  if (run->parsed()) status = PrintHeat(heat);
  if (report->parsed()) status = PrintReport(results);
  if (list->parsed()) PrintWorkloads();
  if (bind_only->parsed()) status = BindOnly(heat);
  if (!status.ok()) std::cerr << "muster-race: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace muster::race

int main(int argc, char** argv) { return muster::race::Main(argc, argv); }
