#pragma once

#include <string>
#include <vector>

#include "cmd/scheduler/subcommands/arguments.h"

namespace muster {

struct SimulateArguments : CommonArguments {
  std::vector<std::string> files;
  bool from_cluster = false;
  bool all_schedulers = false;
  std::string trace;
  std::string report;
};

absl::StatusOr<SimulateArguments> ParseSimulateArguments(const std::vector<std::string>& arguments);

}  // namespace muster
