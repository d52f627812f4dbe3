#pragma once

#include <optional>

#include "cmd/scheduler/subcommands/sandbox.h"
#include "cmd/scheduler/subcommands/simulate/simulate_arguments.h"

namespace muster {

inline constexpr int kOtherFailure = 3;

// Loads the cluster and the files into the sandbox. Returns an exit code if that fails.
std::optional<int> Fill(const SimulateArguments& arguments, const SchedulerConfig& config, Sandbox& sandbox);

}  // namespace muster
