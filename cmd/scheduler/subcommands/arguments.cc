#include "cmd/scheduler/subcommands/arguments.h"

#include <algorithm>

#include <CLI/CLI.hpp>
#include <absl/strings/ascii.h>

#include "base/go_duration.h"
#include "base/spelling.h"
#include "base/text.h"

namespace muster {
namespace {

class SubcommandParser {
 public:
  SubcommandParser(const std::string& name, const std::string& purpose, CommonArguments& common)
      : app_(purpose + "\n", Cat("muster ", name)), common_(common) {
    app_.get_formatter()->column_width(38);
    app_.set_help_flag("-h,--help", "Print this help and exit");
  }

  CLI::App& app() { return app_; }

  void Text(const std::string& name, const std::string& placeholder, std::string& target,
            const std::string& help) {
    app_.add_option(name, target, help)->type_name(placeholder)->take_last();
  }

  absl::Status Parse(const std::vector<std::string>& arguments, const std::string& namespace_help) {
    std::string output = "text";
    std::string timeout = FormatGoDuration(common_.timeout);
    Text("-n,--namespace", "NAME", common_.ns, namespace_help);
    Text("-o,--output", "FORMAT", output, "text (the default) or json");
    Text("--config", "FILE", common_.config,
         "The scheduler's KubeSchedulerConfiguration. Default: one profile, muster");
    Text("--kubeconfig", "FILE", common_.kubeconfig,
         "Default: $KUBECONFIG, the pod's service account, then ~/.kube/config");
    Text("--context", "NAME", common_.context, "Of the kubeconfig. Default: its current one");
    Text("--request-timeout", "DURATION", timeout, "Give up on a server that is silent for this long (30s)");
    try {
      std::vector<std::string> spelled = AsCli11Wants(arguments);
      app_.parse(spelled);
    } catch (const CLI::CallForHelp&) {
      common_.help = app_.help();
      return absl::OkStatus();
    } catch (const CLI::Error& error) {
      return absl::InvalidArgumentError(error.what());
    }
    if (output != "text" && output != "json")
      return absl::InvalidArgumentError(Cat("--output: expected text or json, found ", Quoted(output)));
    common_.json = output == "json";
    common_.timeout = ParseGoDuration(timeout).value_or(Duration::zero());
    if (common_.timeout <= Duration::zero() || common_.timeout > std::chrono::hours(24))
      return absl::InvalidArgumentError(
          Cat("--request-timeout: expected a duration up to a day, such as 15s, found ", Quoted(timeout)));
    return absl::OkStatus();
  }

 private:
  // Returns the arguments reversed, with kubectl's -o=json as two words. Throws for an unknown flag, without
  // showing its value.
  std::vector<std::string> AsCli11Wants(const std::vector<std::string>& arguments) const {
    std::vector<std::string> known;
    for (const CLI::Option* option : app_.get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
    std::vector<std::string> spelled;
    for (const std::string& argument : arguments) {
      const std::string name = argument.substr(0, argument.find('='));
      if (name.size() > 2 && name.starts_with("--") && std::ranges::count(known, name) == 0)
        throw CLI::ValidationError(
            Cat("unknown flag ", Truncated(name, 80), DidYouMean(name, {known.begin(), known.end()})));
      const bool is_short_with_value = name.size() == 2 && name[0] == '-' && argument.size() > 2;
      spelled.push_back(is_short_with_value ? name : argument);
      if (is_short_with_value) spelled.push_back(argument.substr(3));
    }
    std::ranges::reverse(spelled);
    return spelled;
  }

  CLI::App app_;
  CommonArguments& common_;
};

absl::Status ReadSubject(const std::vector<std::string>& words, ExplainArguments& parsed) {
  if (words.empty() || words.size() > 2) return absl::InvalidArgumentError("expected one POD or gang/NAME");
  const std::string subject = words.size() == 2 ? Cat(words[0], "/", words[1]) : words[0];
  const size_t slash = subject.find('/');
  const std::string kind =
      slash == std::string::npos ? "pod" : absl::AsciiStrToLower(subject.substr(0, slash));
  parsed.name = subject.substr(slash + 1);
  parsed.is_gang =
      kind == "gang" || kind == "gangs" || kind == "podgroup" || kind == "job" || kind == "job.batch";
  if (!parsed.name.empty() && (parsed.is_gang || kind == "pod" || kind == "pods" || kind == "po"))
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      Cat("expected POD or gang/NAME, found ", Quoted(subject), "; the namespace goes after -n"));
}

}  // namespace

absl::StatusOr<ExplainArguments> ParseExplainArguments(const std::vector<std::string>& arguments) {
  ExplainArguments parsed;
  SubcommandParser parser(
      "explain", "Says why a pod or gang waits and what would help, or where it is. It changes nothing.",
      parsed);
  std::vector<std::string> words;
  parser.app().add_option("SUBJECT", words, "POD or gang/NAME")->type_name("");
  parser.Text("--scheduler-address", "HOST:PORT", parsed.scheduler_address,
              "Ask the leader's gRPC port, in place of reading the cluster");
  parser.Text("--scheduler-ca-file", "FILE", parsed.scheduler_ca_file,
              "PEM authorities of its certificate. Default: the system's");
  parser.Text("--scheduler-server-name", "NAME", parsed.scheduler_server_name,
              "The name in its certificate, if not HOST");
  parser.app().add_flag("--insecure-skip-tls-verify", parsed.skip_verification,
                        "Show your credentials to whoever answers there");
  absl::Status status = parser.Parse(arguments, "Default: the context's, or else default");
  if (status.ok() && !parsed.help) status = ReadSubject(words, parsed);
  if (!status.ok()) return status;
  const bool has_tls_flags =
      parsed.skip_verification || !parsed.scheduler_ca_file.empty() || !parsed.scheduler_server_name.empty();
  if (has_tls_flags && parsed.scheduler_address.empty())
    return absl::InvalidArgumentError("the TLS flags are for --scheduler-address, which is missing");
  if (!parsed.config.empty() && !parsed.scheduler_address.empty())
    return absl::InvalidArgumentError(
        "--config cannot go with --scheduler-address: the scheduler has its own");
  return parsed;
}

absl::StatusOr<QueueArguments> ParseQueueArguments(const std::vector<std::string>& arguments) {
  QueueArguments parsed;
  SubcommandParser parser(
      "queue", "Lists the jobs that wait, with their places and expected starts, and those that run.",
      parsed);
  parser.app().add_flag("-A,--all-namespaces", parsed.all_namespaces, "List the jobs of every namespace");
  parser.app().add_flag("-w,--watch", parsed.watch, "List them again whenever something changes");
  parser.Text("--scheduler-name", "NAME", parsed.scheduler_name, "The pods' schedulerName, if not muster");
  if (absl::Status status = parser.Parse(arguments, "Default: the context's, or else default"); !status.ok())
    return status;
  if (!parsed.config.empty() && !parsed.scheduler_name.empty())
    return absl::InvalidArgumentError("--scheduler-name cannot go with --config, whose profiles have names");
  return parsed;
}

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
