#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "base/text.h"
#include "base/text_file.h"
#include "cmd/scheduler/options/settings.h"
#include "cmd/scheduler/subcommands/arguments.h"
#include "cmd/scheduler/subcommands/cluster_copy.h"
#include "cmd/scheduler/subcommands/console.h"
#include "cmd/scheduler/subcommands/sandbox.h"
#include "cmd/scheduler/subcommands/subcommands.h"
#include "explain/questions.h"
#include "explain/views/words.h"
#include "kube/auth/credentials.h"
#include "service/rpc/rpc_client.h"

namespace muster {
namespace {

constexpr int kNoAnswer = 1;

struct ExplainArguments : CommonArguments {
  bool is_gang = false;
  std::string name;
  std::string scheduler_address;
  std::string scheduler_ca_file;
  std::string scheduler_server_name;
  bool skip_verification = false;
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
  if (!parsed.configs.empty() && !parsed.scheduler_address.empty())
    return absl::InvalidArgumentError(
        "--config cannot go with --scheduler-address: the scheduler has its own");
  return parsed;
}

absl::StatusOr<v1::ExplainResponse> AskScheduler(const ExplainArguments& arguments,
                                                 const kube::ClusterConfig& cluster,
                                                 const v1::ExplainRequest& request) {
  const absl::StatusOr<kube::Identity> identity = kube::CurrentIdentity(cluster);
  if (!identity.ok()) return identity.status();
  const absl::StatusOr<std::string> authorities =
      arguments.scheduler_ca_file.empty() ? std::string() : ReadTextFile(arguments.scheduler_ca_file);
  if (!authorities.ok()) return authorities.status();
  auto answer = service::CallExplain(
      {.address = std::string(absl::StripPrefix(arguments.scheduler_address, "https://")),
       .authorities = *authorities,
       .server_name = arguments.scheduler_server_name,
       .skip_verification = arguments.skip_verification,
       .authorization = identity->authorization,
       .certificate = identity->tls_settings.certificate,
       .key = identity->tls_settings.key,
       .timeout = arguments.timeout},
      request);
  const std::string_view why = FromAbsl(answer.status().message());
  if (!absl::IsUnavailable(answer.status()) || why == service::kNotLeading) return answer;
  const bool untrusted =
      !arguments.skip_verification &&
      (why.find("SSL") != std::string_view::npos || why.find("Ssl") != std::string_view::npos ||
       why.find("peer certificate") != std::string_view::npos);
  return absl::UnavailableError(Cat("cannot ask ", arguments.scheduler_address, ": ", why,
                                    untrusted ? "; see --scheduler-ca-file and --scheduler-server-name"
                                              : "; is that the scheduler's --grpc-port?"));
}

absl::StatusOr<v1::ExplainResponse> AskCopy(const ExplainArguments& arguments, const SchedulerConfig& config,
                                            const kube::ClusterConfig& cluster,
                                            const v1::ExplainRequest& request) {
  Sandbox sandbox(config);
  const absl::StatusOr<HiddenResources> hidden = CopyCluster(
      cluster, {.fallback_namespace = request.namespace_(), .timeout = arguments.timeout}, sandbox.server);
  if (absl::IsPermissionDenied(hidden.status()))
    return absl::PermissionDeniedError(
        Cat(hidden.status().message(), "; with --scheduler-address, the right to get pods there is enough"));
  if (!hidden.ok()) return hidden.status();
  auto answer = explain::Explain(sandbox.View(), {.knows_room = !hidden->room()}, request);
  if (!answer.ok() || answer->gang().state() == v1::Gang::PLACED) return answer;

  if (!hidden->resources.empty()) {
    answer->add_caveats(Cat("You may not list ", absl::StrJoin(hidden->resources, ", "),
                            " across the cluster", hidden->room() ? ", so no trial was run." : "."));
  }
  answer->add_caveats("Only the running scheduler knows its reservations; --scheduler-address asks it.");
  if (arguments.configs.empty())
    answer->add_caveats("The default profile is assumed; --config takes the scheduler's own.");
  if (!config.extenders.empty()) answer->add_caveats(explain::kExtendersUnasked);
  return answer;
}

}  // namespace

int RunExplain(const std::vector<std::string>& arguments, const PluginCatalog& catalog) {
  const absl::StatusOr<ExplainArguments> parsed = ParseExplainArguments(arguments);
  if (!parsed.ok()) return console::Misused("explain", parsed.status());
  if (parsed->help) return console::Print(*parsed->help).ok() ? 0 : kNoAnswer;
  const absl::StatusOr<SchedulerConfig> config = LoadSettings({.config = parsed->config()}, catalog);
  if (!config.ok()) return console::Fail(config.status(), console::kBadInput);
  const absl::StatusOr<kube::ClusterConfig> cluster =
      kube::LoadClusterConfig({.kubeconfig = parsed->kubeconfig, .context = parsed->context});
  if (!cluster.ok()) return console::Fail(cluster.status(), console::kBadInput);

  v1::ExplainRequest request;
  request.set_namespace_(NamespaceToUse(*parsed, *cluster));
  parsed->is_gang ? request.set_gang(RepairedUtf8(parsed->name))
                  : request.set_pod(RepairedUtf8(parsed->name));
  const auto answer = parsed->scheduler_address.empty() ? AskCopy(*parsed, *config, *cluster, request)
                                                        : AskScheduler(*parsed, *cluster, request);
  const absl::Status shown =
      answer.ok() ? console::Print(parsed->json ? explain::AsJson(*answer) : explain::AsText(*answer))
                  : answer.status();
  return shown.ok() ? 0 : console::Fail(shown, kNoAnswer);
}

}  // namespace muster
