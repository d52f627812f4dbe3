#pragma once

#include <string>

#include <absl/status/status.h>

namespace muster::replay {

// Replays the two teams of the Helios trace at `path`, each on its own nodes and then sharing all, and prints
// the figures.
absl::Status ReplayTeams(const std::string& path);

}  // namespace muster::replay
