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
  if (arguments.config.empty())
    answer->add_caveats("The default profile is assumed; --config takes the scheduler's own.");
  if (!config.extenders.empty()) answer->add_caveats(explain::kExtendersUnasked);
  return answer;
}

}  // namespace

int RunExplain(const std::vector<std::string>& arguments, const PluginCatalog& catalog) {
  const absl::StatusOr<ExplainArguments> parsed = ParseExplainArguments(arguments);
  if (!parsed.ok()) return console::Misused("explain", parsed.status());
  if (parsed->help) return console::Print(*parsed->help).ok() ? 0 : kNoAnswer;
  const absl::StatusOr<SchedulerConfig> config = LoadSettings({.config = parsed->config}, catalog);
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
