#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "base/event_loop.h"

// The command lines of the subcommands. Each parser takes the arguments after the subcommand's name.
namespace muster {

struct CommonArguments {
  // The text of --help: print it and exit.
  std::optional<std::string> help;
  std::string config;
  std::string kubeconfig;
  std::string context;
  std::string ns;
  bool json = false;
  Duration timeout = std::chrono::seconds(30);
};

struct ExplainArguments : CommonArguments {
  bool is_gang = false;
  std::string name;
  std::string scheduler_address;
  std::string scheduler_ca_file;
  std::string scheduler_server_name;
  bool skip_verification = false;
};

struct QueueArguments : CommonArguments {
  bool all_namespaces = false;
  bool watch = false;
  std::string scheduler_name;
};

struct SimulateArguments : CommonArguments {
  std::vector<std::string> files;
  bool from_cluster = false;
  bool all_schedulers = false;
  std::string trace;
  std::string report;
};

absl::StatusOr<ExplainArguments> ParseExplainArguments(const std::vector<std::string>& arguments);
absl::StatusOr<QueueArguments> ParseQueueArguments(const std::vector<std::string>& arguments);
absl::StatusOr<SimulateArguments> ParseSimulateArguments(const std::vector<std::string>& arguments);

}  // namespace muster
