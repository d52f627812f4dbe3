#include "service/rpc/rpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "base/text.h"
#include "proto/health.pb.h"
#include "service/rpc/calls.h"
#include "service/rpc/rpc_log.h"

namespace muster::service {
namespace {

constexpr int kMostRequestBytes = 1 << 20;
// One for each call under way; past that, the next is refused.
constexpr int kMostThreads = 64;
constexpr int kMostCallsPerConnection = 24;
constexpr size_t kMostBufferBytes = size_t{128} << 20U;
constexpr unsigned kReloadSeconds = 60;

// As the HTTPS server, it asks for a client certificate and leaves the judging of it to the gate.
std::shared_ptr<grpc::ServerCredentials> ServerTls(const RpcOptions& options) {
  namespace tls = grpc::experimental;
  const TlsIdentity& identity = options.identity;
  std::shared_ptr<tls::CertificateProviderInterface> provider;
  if (options.reload_identity) {
    provider = std::make_shared<tls::FileWatcherCertificateProvider>(
        identity.key_source, identity.certificate_source, kReloadSeconds);
  } else {
    provider = std::make_shared<tls::StaticDataCertificateProvider>(
        std::vector<tls::IdentityKeyCertPair>{{identity.private_key, identity.certificate_chain}});
  }
  tls::TlsServerCredentialsOptions settings(provider);
  settings.watch_identity_key_cert_pairs();
  settings.set_cert_request_type(GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_BUT_DONT_VERIFY);
  return tls::TlsServerCredentials(settings);
}

class GrpcServer final : public RpcServer {
 public:
  GrpcServer(const RpcOptions& options, const Sources& sources)
      : sources_(sources), calls_(sources, options.review_interval) {}
  GrpcServer(const GrpcServer&) = delete;
  GrpcServer& operator=(const GrpcServer&) = delete;
  ~GrpcServer() override {
    if (server_) server_->Shutdown(std::chrono::system_clock::now());
  }

  absl::Status Serve(const RpcOptions& options) {
    RouteGrpcLog();
    grpc::EnableDefaultHealthCheckService(true);
    // Links the health checks' schema in, for reflection.
    grpc::health::v1::HealthCheckRequest::descriptor();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    const bool is_v6 = options.address.find(':') != std::string::npos;
    builder.AddListeningPort(Cat(is_v6 ? Cat("[", options.address, "]") : options.address, ":", options.port),
                             ServerTls(options), &port_);
    builder.RegisterService(&calls_);
    builder.SetMaxReceiveMessageSize(kMostRequestBytes);
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMostThreads).Resize(kMostBufferBytes));
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMostCallsPerConnection);
    builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10'000);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 60'000);
    // A reader that has vanished gives up its stream.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
    server_ = builder.BuildAndStart();
    if (!server_ || port_ == 0)
      return absl::UnavailableError(
          Cat("cannot serve gRPC on ", options.address, " port ", options.port, "; is it in use?"));
    ShowHealth();
    sources_.loop.Post([this] { KeepShowingHealth(); });
    return absl::OkStatus();
  }

  uint16_t port() const override { return static_cast<uint16_t>(port_); }

 private:
  void ShowHealth() {
    const bool ready = sources_.health.Answer("/readyz", sources_.loop.Now()).status == 200;
    server_->GetHealthCheckService()->SetServingStatus("", ready);
    server_->GetHealthCheckService()->SetServingStatus(v1::Scheduler::service_full_name(),
                                                       ready && sources_.health.leading());
  }

  void KeepShowingHealth() {
    ShowHealth();
    next_look_ = sources_.loop.After(std::chrono::milliseconds(500), [this] { KeepShowingHealth(); });
  }

  Sources sources_;
  Calls calls_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
  Timer next_look_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(const RpcOptions& options,
                                                            const Sources& sources) {
  auto server = std::make_unique<GrpcServer>(options, sources);
  if (absl::Status serving = server->Serve(options); !serving.ok()) return serving;
  return server;
}

}  // namespace muster::service
