#include <absl/strings/str_split.h>

#include "cmd/scheduler/options/settings.h"
#include "cmd/scheduler/subcommands/check/ignored.h"
#include "cmd/scheduler/subcommands/check/permissions.h"
#include "cmd/scheduler/subcommands/check/report.h"
#include "cmd/scheduler/subcommands/console.h"
#include "cmd/scheduler/subcommands/subcommands.h"

namespace muster {
namespace {

constexpr int kSeriousFinding = 1;
constexpr int kIncomplete = 3;

struct CheckArguments : CommonArguments {
  std::vector<std::string> files;
  std::vector<std::string> scheduler_names;
  std::optional<check::Account> account;
  bool in_full = false;
};

absl::StatusOr<CheckArguments> ParseCheckArguments(const std::vector<std::string>& arguments) {
  CheckArguments parsed;
  SubcommandParser parser("check",
                          "Says what would change if Muster took over a scheduler name, in the cluster or in "
                          "files. It changes nothing.",
                          parsed);
  CLI::App& app = parser.app();
  app.footer(
      "Exit codes: 0 nothing serious, 1 a serious finding, 2 bad input, 3 the cluster could not be read in "
      "full.");
  app.add_option("-f,--filename", parsed.files, "Check these YAML or JSON files or folders, and no cluster")
      ->type_name("FILE");
  app.add_option("--scheduler-name", parsed.scheduler_names,
                 "Default: the profiles of --config, or else the names in use")
      ->type_name("NAME")
      ->delimiter(',');
  std::string account;
  parser.Text("--service-account", "NAMESPACE/NAME", account,
              "Muster's. Default: its Deployment's, or kube-system/muster");
  app.add_flag("--all", parsed.in_full, "List every object, finding and queue");
  if (absl::Status status =
          parser.Parse(arguments, "Check only this one. With -f: for objects that name none");
      !status.ok())
    return status;
  if (parsed.help) return parsed;
  if (!parsed.files.empty() && !(parsed.kubeconfig.empty() && parsed.context.empty()))
    return absl::InvalidArgumentError(
        "-f checks files alone, so it cannot go with --kubeconfig or --context");
  if (parsed.configs.size() > 1) return absl::InvalidArgumentError("expected one --config");
  if (std::ranges::count(parsed.scheduler_names, "") > 0)
    return absl::InvalidArgumentError("--scheduler-name is empty");
  if (account.empty()) return parsed;
  const std::vector<std::string> parts =
      absl::StrSplit(RepairedUtf8(account), absl::ByAnyChar("/:"), absl::SkipEmpty());
  if (parts.size() != 2)
    return absl::InvalidArgumentError(
        Cat("--service-account: expected NAMESPACE/NAME, found ", Quoted(account)));
  parsed.account = {parts[0], parts[1]};
  return parsed;
}

// `cluster` is null for files. An error is about the input.
absl::Status Examine(const CheckArguments& arguments, const kube::ClusterConfig* cluster,
                     check::Inventory& inventory, SchedulerConfig& config, check::Report& report) {
  check::Findings& findings = report.findings;
  report.scheduler_names = TakeOverNames(arguments.scheduler_names, inventory, config, findings);
  Sandbox sandbox(config);
  const absl::StatusOr<std::vector<std::string>> notes =
      inventory.Fill(*report.scheduler_names.begin(), sandbox);
  if (!notes.ok()) return notes.status();
  for (const std::string& note : *notes) {
    if (note.starts_with("skipped")) {
      findings.AddGap({Cat("Some objects were ", note),
                       "Correct the kind or apiVersion of any that bears on scheduling."});
    } else {
      console::Note(note);
    }
  }
  inventory.ReportGaps(findings);

  const check::Takeover takeover{config, inventory, sandbox, report.scheduler_names,
                                 cluster != nullptr ? arguments.ns : ""};
  report.queues = ReadQueues(takeover);
  const check::Submission submission = SubmitAnew(takeover, findings);
  report.pods = submission.pods;
  report.workloads = submission.workloads;
  const std::vector<check::ReadUnit> units = CheckRefusals(takeover, submission, findings);
  CheckProfiles(takeover, findings);
  CheckIgnored(takeover, submission, units, findings);
  CheckQueues(takeover, units, report.queues, findings);
  report.hierarchies = CheckTopology(takeover, units, findings);
  if (cluster == nullptr) return CheckPermissionsInFiles(takeover, arguments.account, findings);
  ReviewPermissions(takeover, arguments.account, *cluster, arguments.timeout, findings);
  return absl::OkStatus();
}

}  // namespace

int RunCheck(const std::vector<std::string>& arguments, const PluginCatalog& catalog) {
  const absl::StatusOr<CheckArguments> parsed = ParseCheckArguments(arguments);
  if (!parsed.ok()) return console::Misused("check", parsed.status());
  if (parsed->help) return console::Print(*parsed->help).ok() ? 0 : kIncomplete;
  absl::StatusOr<SchedulerConfig> config = LoadSettings({.config = parsed->config()}, catalog);
  if (!config.ok()) return console::Fail(config.status(), console::kBadInput);

  std::optional<kube::ClusterConfig> cluster;
  if (parsed->files.empty()) {
    auto loaded = kube::LoadClusterConfig({.kubeconfig = parsed->kubeconfig, .context = parsed->context});
    if (!loaded.ok()) return console::Fail(loaded.status(), console::kBadInput);
    cluster = *std::move(loaded);
  }
  absl::StatusOr<check::Inventory> inventory =
      cluster ? check::Inventory::OfCluster(*cluster, NamespaceToUse(*parsed, *cluster), parsed->timeout,
                                            Sandbox(*config).server)
              : check::Inventory::OfFiles(parsed->files, NamespaceToUse(*parsed, {}));
  if (!inventory.ok()) return console::Fail(inventory.status(), cluster ? kIncomplete : console::kBadInput);

  check::Report report{.source = !cluster ? "the files"
                                 : parsed->ns.empty()
                                     ? cluster->server
                                     : Cat("namespace ", parsed->ns, " of ", cluster->server)};
  if (const absl::Status examined =
          Examine(*parsed, cluster ? &*cluster : nullptr, *inventory, *config, report);
      !examined.ok())
    return console::Fail(examined, console::kBadInput);
  if (const absl::Status printed =
          console::Print(parsed->json ? report.AsJson() : report.AsText(parsed->in_full));
      !printed.ok())
    return console::Fail(printed, kIncomplete);
  if (report.findings.Count(check::Severity::kSerious) > 0) return kSeriousFinding;
  return report.findings.is_complete() ? 0 : kIncomplete;
}

}  // namespace muster
