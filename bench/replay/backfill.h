#pragma once

#include <string>

#include <absl/status/status.h>

namespace muster::replay {

// Replays the Helios and ElasticFlow traces of the folder at several loads, with modelled limits, exact ones
// and none, and prints the waits against those of EASY backfill.
absl::Status ReplayAgainstEasy(const std::string& folder, unsigned seed);

}  // namespace muster::replay
