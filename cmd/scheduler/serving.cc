#include "cmd/scheduler/serving.h"

#include <filesystem>
#include <utility>

#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "cmd/scheduler/live_page.h"
#include "cmd/scheduler/options/version.h"
#include "service/metrics_page.h"

namespace muster {
namespace {

const metrics::Gauges kBuildInfo("muster_build_info", "Always 1.", {"version"});

absl::Status UnderFlag(std::string_view flag, const absl::Status& error) {
  return {error.code(), Cat(flag, ": ", error.message())};
}

// A pipe can be read only once.
bool CanBeReadAgain(const ServingFlags& flags) {
  std::error_code error;
  return std::filesystem::is_regular_file(flags.certificate_file, error) &&
         std::filesystem::is_regular_file(flags.key_file, error);
}

service::ServerOptions OptionsFor(uint16_t port, const ServingFlags& flags,
                                  const service::TlsIdentity& identity) {
  service::ServerOptions options{
      .address = flags.bind_address, .port = port, .identity = identity, .tls = flags.tls};
  if (CanBeReadAgain(flags)) {
    options.reload_identity = [certificate = flags.certificate_file, key = flags.key_file] {
      return service::LoadTlsIdentity(certificate, key);
    };
  }
  return options;
}

// Only the answer is made on the scheduling loop; the page is rendered on `loop`.
explain::Asker AskerFor(explain::QuestionQueue& questions, EventLoop& loop, const std::string& caller) {
  return
      [&questions, &loop, caller](const v1::Question& question, const std::function<void(v1::Answer)>& done) {
        questions.Ask(caller, service::ServerOptions().timeout,
                      [&loop, question, done](const absl::StatusOr<const SchedulerView*>& view) {
                        v1::Answer answer =
                            view.ok() ? explain::AnswerTo(question, **view,
                                                          {.steps = explain::Caller::kStepsOnLiveScheduler})
                                      : explain::FailedAnswer(view.status());
                        if (answer.has_overview() && !(*view)->leading)
                          answer.mutable_overview()->add_caveats(
                              "This replica does not lead, so it knows of no reservations.");
                        loop.Post([done, answer = std::move(answer)]() mutable { done(std::move(answer)); });
                      });
      };
}

absl::StatusOr<std::unique_ptr<ApiServer>> ConnectReviewer(const std::string& kubeconfig,
                                                           const Serving::Sources& sources, EventLoop& loop) {
  absl::StatusOr<kube::ClusterConfig> cluster = sources.cluster;
  if (!kubeconfig.empty()) cluster = kube::LoadClusterConfig({.kubeconfig = kubeconfig});
  if (!cluster.ok()) return cluster.status();
  kube::ClientOptions options = sources.client;
  // Anyone who reaches the port can cause a review. These are the rates of Kubernetes' own components.
  options.qps = 200;
  options.burst = 400;
  options.timeouts.request = std::chrono::seconds(10);
  return kube::Connect(*std::move(cluster), std::move(options), loop);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Serving>> Serving::Start(const ServingFlags& flags, const Sources& sources) {
  if (flags.port == 0 && flags.grpc_port == 0) return nullptr;
  kBuildInfo.With({Version()}).Set(1);
  auto serving = std::make_unique<Serving>();
  if (absl::Status opened = serving->OpenGate(flags, sources); !opened.ok()) return opened;
  const auto identity = flags.certificate_file.empty()
                            ? service::SelfSignedIdentity()
                            : service::LoadTlsIdentity(flags.certificate_file, flags.key_file);
  absl::Status listening = identity.status();
  if (listening.ok() && flags.port != 0)
    listening = serving->ServeHttps(OptionsFor(flags.port, flags, *identity), sources);
  if (listening.ok() && flags.grpc_port != 0)
    listening = serving->ServeGrpc(OptionsFor(flags.grpc_port, flags, *identity), sources);
  if (!listening.ok()) return listening;
  serving->thread_ = std::thread([&loop = serving->loop_] { loop.Run(); });
  return serving;
}

Serving::~Serving() {
  if (!thread_.joinable()) return;
  loop_.Stop();
  thread_.join();
}

absl::Status Serving::OpenGate(const ServingFlags& flags, const Sources& sources) {
  if (!flags.access.client_ca_file.empty()) {
    const auto authorities = service::ClientAuthorities::Load(flags.access.client_ca_file);
    if (!authorities.ok()) return UnderFlag("--client-ca-file", authorities.status());
  }
  auto authentication = ConnectReviewer(flags.authentication_kubeconfig, sources, loop_);
  if (!authentication.ok()) return UnderFlag("--authentication-kubeconfig", authentication.status());
  authentication_ = *std::move(authentication);
  if (flags.authorization_kubeconfig != flags.authentication_kubeconfig) {
    auto authorization = ConnectReviewer(flags.authorization_kubeconfig, sources, loop_);
    if (!authorization.ok()) return UnderFlag("--authorization-kubeconfig", authorization.status());
    authorization_ = *std::move(authorization);
  }
  gate_.emplace(flags.access, loop_, *authentication_, authorization_ ? *authorization_ : *authentication_);
  return absl::OkStatus();
}

absl::Status Serving::ServeHttps(const service::ServerOptions& options, const Sources& sources) {
  service::GuardedPages pages;
  pages["/metrics"] = [](const std::string& /*caller*/, const service::HttpRequest& /*request*/,
                         const service::Responder& respond) { respond(service::MetricsPage()); };
  pages["/configz"] = [body = sources.config_page](const std::string& /*caller*/,
                                                   const service::HttpRequest& /*request*/,
                                                   const service::Responder& respond) {
    respond({.body = body, .content_type = "application/json"});
  };
  pages["/ui"] = [this, &questions = sources.questions](const std::string& caller,
                                                        const service::HttpRequest& request,
                                                        const service::Responder& respond) {
    ServeLivePage(request, "", "", AskerFor(questions, loop_, caller), respond);
  };
  endpoints_.emplace(sources.health, std::move(pages), loop_, *gate_);

  auto server =
      service::HttpsServer::Start(options, [this](service::HttpRequest request, service::Responder respond) {
        endpoints_->Serve(std::move(request), std::move(respond));
      });
  if (absl::IsUnavailable(server.status())) {
    return absl::UnavailableError(
        Cat(server.status().message(),
            "; pass another --secure-port or --bind-address (kube-scheduler has the same "
            "defaults), or --secure-port=0 to serve nothing"));
  }
  if (!server.ok()) return server.status();
  server_ = *std::move(server);
  log::Info("Serving", {{"address", options.address}, {"port", options.port}});
  return absl::OkStatus();
}

absl::Status Serving::ServeGrpc(service::ServerOptions options, const Sources& sources) {
  // Each connection takes three descriptors, and both ports must stay within the common limit of 1,024.
  options.max_connections = 128;
  auto server = service::RpcServer::Start(
      {.server = options},
      {.health = sources.health, .loop = loop_, .gate = *gate_, .questions = sources.questions});
  if (!server.ok()) return UnderFlag("--grpc-port", server.status());
  rpc_server_ = *std::move(server);
  log::Info("Serving gRPC", {{"address", options.address}, {"port", options.port}});
  return absl::OkStatus();
}

}  // namespace muster
