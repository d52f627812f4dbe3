#pragma once

#include <absl/status/status.h>

#include "cmd/scheduler/subcommands/sandbox.h"
#include "cmd/scheduler/subcommands/simulate/simulate_arguments.h"

namespace muster {

// Carries out --remove-nodes and then --add-nodes, and says in notes what each did. `profiles` are the names
// of the schedulers that run.
absl::Status ChangeNodes(const SimulateArguments& arguments, const std::vector<std::string>& profiles,
                         Sandbox& sandbox);

// Returns "NAMESPACE/NAME on NODE" for the first few of the pods.
std::string SomePods(const std::vector<sim::Omissions::PodOnNode>& pods);

}  // namespace muster
