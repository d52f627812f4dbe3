#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "framework/config/config.h"

// What a file and the --leader-elect-* flags must both obey.
namespace muster {

struct ElectionMistake {
  std::string_view field;  // Under `leaderElection`.
  std::string_view flag;
  std::string problem;
};

// The first mistake, if any. Settings of an election that is off are not checked.
std::optional<ElectionMistake> FindElectionMistake(const LeaderElectionConfig& election);

// A warning if the Lease is kube-scheduler's own although no profile replaces that scheduler.
std::optional<std::string> SharedLeaseWarning(const SchedulerConfig& config);

}  // namespace muster
