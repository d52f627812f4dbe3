#include "cmd/scheduler/subcommands/simulate/simulate_arguments.h"

namespace muster {

absl::StatusOr<SimulateArguments> ParseSimulateArguments(const std::vector<std::string>& arguments) {
  SimulateArguments parsed;
  SubcommandParser parser("simulate",
                          "Runs the scheduler on nodes and workloads from files, or on a copy of the "
                          "cluster. It changes nothing.",
                          parsed);
  CLI::App& app = parser.app();
  app.footer(
      "Exit codes: 0 all placed, 1 some wait, 2 bad input, 3 the cluster cannot be read or the output "
      "written.");
  app.add_option("-f,--filename", parsed.files,
                 "YAML or JSON files, folders of them, or - for standard input")
      ->type_name("FILE");
  app.add_flag("--from-cluster", parsed.from_cluster, "Start from a copy of the live cluster");
  app.add_flag("--all-schedulers", parsed.all_schedulers,
               "Also place the waiting pods that name other schedulers");
  parser.Text("--trace", "FILE", parsed.trace, "Replay the jobs of a CSV file on the nodes, in virtual time");
  parser.Text("--report", "FILE", parsed.report, "Write a picture of the outcome, as one HTML page");
  if (absl::Status status = parser.Parse(arguments, "For objects that name none (default)"); !status.ok())
    return status;
  if (parsed.help) return parsed;
  if (parsed.files.empty() && !parsed.from_cluster)
    return absl::InvalidArgumentError("expected -f FILE with nodes and workloads, or --from-cluster");
  if (!parsed.from_cluster && !(parsed.kubeconfig.empty() && parsed.context.empty()))
    return absl::InvalidArgumentError("--kubeconfig and --context are for --from-cluster, which is missing");
  return parsed;
}

}  // namespace muster
