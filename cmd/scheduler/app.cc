#include "cmd/scheduler/app.h"

#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <optional>
#include <random>
#include <span>

#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/thread_loop.h"
#include "cmd/scheduler/extender_webhooks.h"
#include "cmd/scheduler/flags.h"
#include "cmd/scheduler/replica.h"
#include "cmd/scheduler/settings.h"
#include "cmd/scheduler/stop_signal.h"
#include "cmd/scheduler/version.h"
#include "kube/client.h"
#include "kube/kubeconfig.h"
#include "plugins/extender/extenders.h"
#include "service/https_server.h"

namespace muster {
namespace {

std::string Hostname() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

std::string RandomUuid(std::random_device& random) {
  std::string uuid = "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx";
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (char& digit : uuid) {
    if (digit == 'x') digit = kDigits[random() % 16];
    if (digit == 'y') digit = kDigits[8 + (random() % 4)];
  }
  return uuid;
}

std::string ProfileNames(const SchedulerConfig& config) {
  std::string names;
  for (const ProfileConfig& profile : config.profiles)
    names += Cat(names.empty() ? "" : ",", profile.scheduler_name);
  return names;
}

// Null if serving is off.
absl::StatusOr<std::unique_ptr<service::HttpsServer>> ServeHealth(const ServingFlags& flags,
                                                                  const service::Health& health) {
  if (flags.port == 0) return nullptr;
  const absl::StatusOr<service::TlsIdentity> identity =
      flags.certificate_file.empty() ? service::SelfSignedIdentity()
                                     : service::LoadTlsIdentity(flags.certificate_file, flags.key_file);
  if (!identity.ok()) return identity.status();
  auto server = service::HttpsServer::Start(
      {.address = flags.bind_address,
       .port = flags.port,
       .identity = *identity,
       .require_tls13 = flags.require_tls13},
      [&health](const service::HttpRequest& request) { return health.Answer(request); });
  if (absl::IsUnavailable(server.status())) {
    return absl::UnavailableError(
        Cat(server.status().message(),
            "; pass another --secure-port or --bind-address (kube-scheduler has the same "
            "defaults), or --secure-port=0 to serve nothing"));
  }
  if (server.ok())
    log::Info("Serving health checks", {{"address", flags.bind_address}, {"port", flags.port}});
  return server;
}

absl::StatusOr<std::unique_ptr<ApiServer>> ConnectToCluster(const kube::ClusterConfig& cluster,
                                                            const ClientConnectionConfig& connection,
                                                            EventLoop& loop) {
  return kube::Connect(cluster,
                       {.qps = connection.qps,
                        .burst = connection.burst,
                        .content_type = connection.content_type,
                        .accept_content_types = connection.accept_content_types,
                        .user_agent = Cat("muster/", Version())},
                       loop);
}

// Returns only if the scheduler cannot start.
absl::Status RunScheduler(const Flags& flags, SchedulerConfig config) {
  ThreadLoop loop;
  std::optional<Replica> replica;
  const auto webhooks =
      ConnectExtenders(config.extenders, loop, [&replica] { return replica && replica->MayWrite(); });
  if (!webhooks.ok()) return webhooks.status();
  AddExtenders(*webhooks, config);
  const absl::StatusOr<kube::ClusterConfig> cluster =
      kube::LoadClusterConfig({.kubeconfig = config.client_connection.kubeconfig, .master = flags.master});
  if (!cluster.ok()) return cluster.status();

  service::Health health;
  const auto server = ServeHealth(flags.serving, health);
  if (!server.ok()) return server.status();
  const auto api = ConnectToCluster(*cluster, config.client_connection, loop);
  if (!api.ok()) return api.status();

  std::random_device random;
  const std::string hostname = Hostname();
  // Unwinding would give the client's thread time to send what is still queued, without the Lease.
  Replica& running = replica.emplace(config,
                                     Replica::Options{.hostname = hostname,
                                                      .identity = Cat(hostname, "_", RandomUuid(random)),
                                                      .seed = random(),
                                                      .exit = [](int code) { std::_Exit(code); }},
                                     loop, **api, health);
  const StopSignal signal([&] {
    log::Info("Stopping; a second signal exits at once");
    loop.Post([&running] { running.Stop(); });
  });
  log::Info("Starting",
            {{"version", Version()}, {"server", cluster->server}, {"profiles", ProfileNames(config)}});
  running.Start();
  loop.Run();
  return absl::InternalError("the event loop ended");
}

absl::Status Run(const Flags& flags, const PluginCatalog& catalog) {
  absl::StatusOr<SchedulerConfig> config = LoadSettings(flags, catalog);
  if (!config.ok()) return config.status();
  for (const std::string& warning : config->warnings) log::Warning(warning);
  if (flags.write_config_to.empty()) return RunScheduler(flags, *std::move(config));
  absl::Status written = WriteSettings(*config, catalog, flags.write_config_to);
  if (written.ok()) log::Info("Wrote the configuration", {{"file", flags.write_config_to}});
  return written;
}

}  // namespace

int Main(int argc, char** argv, const PluginCatalog& catalog) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const std::span<char*> arguments = std::span(argv, argc).subspan(argc > 0 ? 1 : 0);
  const absl::StatusOr<Flags> flags = ParseFlags({arguments.begin(), arguments.end()});
  if (!flags.ok()) {
    std::cerr << "muster: " << flags.status().message() << "\nSee muster --help.\n";
    return EXIT_FAILURE;
  }
  if (flags->output) {
    std::cout << *flags->output << std::flush;
    return std::cout ? EXIT_SUCCESS : EXIT_FAILURE;
  }
  log::Configure(flags->log_format, flags->verbosity);
  const absl::Status outcome = Run(*flags, catalog);
  if (outcome.ok()) return EXIT_SUCCESS;
  log::Error(FromAbsl(outcome.message()));
  return EXIT_FAILURE;
}

}  // namespace muster
