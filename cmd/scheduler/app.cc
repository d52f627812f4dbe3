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
#include "cmd/scheduler/options/flags.h"
#include "cmd/scheduler/options/settings.h"
#include "cmd/scheduler/options/shadow.h"
#include "cmd/scheduler/options/version.h"
#include "cmd/scheduler/question_service.h"
#include "cmd/scheduler/replica.h"
#include "cmd/scheduler/serving.h"
#include "cmd/scheduler/shadow/shadow_api_server.h"
#include "cmd/scheduler/stop_signal.h"
#include "cmd/scheduler/subcommands/subcommands.h"
#include "explain/accelerator_meter.h"
#include "explain/backlog_meter.h"
#include "framework/config/writer.h"
#include "kube/client.h"
#include "kube/config/kubeconfig.h"
#include "plugins/extender/extenders.h"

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

kube::ClientOptions ClientOptionsOf(const ClientConnectionConfig& connection) {
  return {.qps = connection.qps,
          .burst = connection.burst,
          .content_type = connection.content_type,
          .accept_content_types = connection.accept_content_types,
          .user_agent = Cat("muster/", Version())};
}

// Returns only if the scheduler cannot start.
absl::Status RunScheduler(const Flags& flags, SchedulerConfig config, const PluginCatalog& catalog) {
  const absl::StatusOr<std::string> config_page = ConfigPage(config, catalog);
  if (!config_page.ok()) return config_page.status();
  ThreadLoop loop;
  std::optional<Replica> replica;
  const auto webhooks =
      ConnectExtenders(config.extenders, loop, [&replica] { return replica && replica->MayWrite(); });
  if (!webhooks.ok()) return webhooks.status();
  AddExtenders(*webhooks, config);
  if (flags.shadow) MakeShadow(config);
  const absl::StatusOr<kube::ClusterConfig> cluster =
      kube::LoadClusterConfig({.kubeconfig = config.client_connection.kubeconfig, .master = flags.master});
  if (!cluster.ok()) return cluster.status();

  service::Health health;
  const service::Heartbeat heartbeat(loop, health, flags.liveness_timeout);
  const kube::ClientOptions client = ClientOptionsOf(config.client_connection);
  const auto api = kube::Connect(*cluster, client, loop);
  if (!api.ok()) return api.status();
  explain::QuestionQueue questions(loop);
  const auto serving = Serving::Start(flags.serving, {.health = health,
                                                      .questions = questions,
                                                      .cluster = *cluster,
                                                      .client = client,
                                                      .config_page = *config_page});
  if (!serving.ok()) return serving.status();

  const auto shadow = flags.shadow ? std::make_unique<ShadowApiServer>(config, **api, loop) : nullptr;
  if (shadow) log::Warning("Running as a shadow: nothing is written, and no pod is bound");
  std::random_device random;
  const std::string hostname = Hostname();
  // Exits without unwinding, which would let the client's thread send queued writes without the Lease.
  Replica& running =
      replica.emplace(config,
                      Replica::Options{.hostname = hostname,
                                       .identity = Cat(hostname, "_", RandomUuid(random)),
                                       .seed = random(),
                                       .election = {.loop = &(*api)->io_loop(), .api = &(*api)->io_api()},
                                       .exit = [](int code) { std::_Exit(code); }},
                      loop, shadow ? *shadow : static_cast<ApiServer&>(**api), health);
  if (shadow) shadow->Observe(running.scheduler());
  questions.Open(running.scheduler());
  std::optional<QuestionService> answering;
  if (!flags.shadow) answering.emplace(**api, health, questions);
  const explain::AcceleratorMeter meter(loop, running.scheduler());
  explain::BacklogMeter backlog_meter(loop, running.scheduler());
  const StopSignal signal([&] {
    log::Info("Stopping; a second signal exits at once");
    loop.Post([&] { shadow ? shadow->Summarize([&running] { running.Stop(); }) : running.Stop(); });
  });
  log::Info("Starting",
            {{"version", Version()}, {"server", cluster->server}, {"profiles", ProfileNames(config)}});
  running.Start();
  loop.Run();
  // Unwinding would destroy the election's loop before its timers.
  log::Error("The event loop ended");
  std::_Exit(EXIT_FAILURE);
}

absl::Status Run(const Flags& flags, const PluginCatalog& catalog) {
  absl::StatusOr<SchedulerConfig> config = LoadSettings(flags, catalog);
  if (!config.ok()) return config.status();
  for (const std::string& warning : config->warnings) log::Warning(warning);
  if (flags.write_config_to.empty()) return RunScheduler(flags, *std::move(config), catalog);
  absl::Status written = WriteSettings(*config, catalog, flags.write_config_to);
  if (written.ok()) log::Info("Wrote the configuration", {{"file", flags.write_config_to}});
  return written;
}

}  // namespace

int Main(int argc, char** argv, const PluginCatalog& catalog) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const std::span<char*> arguments = std::span(argv, argc).subspan(argc > 0 ? 1 : 0);
  const std::string_view program = argc > 0 ? argv[0] : "";
  if (const auto code = RunSubcommand(program, {arguments.begin(), arguments.end()}, catalog)) return *code;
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
