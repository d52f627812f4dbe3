#pragma once

#include <string>
#include <vector>

#include "cmd/scheduler/subcommands/arguments.h"
#include "sim/input/workloads.h"

namespace muster {

struct SimulateArguments : CommonArguments {
  std::vector<std::string> files;
  bool from_cluster = false;
  bool all_schedulers = false;
  bool resume = false;
  sim::GroupApi groups = sim::GroupApi::kAuto;
  std::vector<std::string> skipped_kinds;
  std::vector<std::string> add_nodes;
  std::vector<std::string> remove_nodes;
  std::string trace;
  std::string sacct_format;
  std::string report;
};

absl::StatusOr<SimulateArguments> ParseSimulateArguments(const std::vector<std::string>& arguments);

}  // namespace muster
