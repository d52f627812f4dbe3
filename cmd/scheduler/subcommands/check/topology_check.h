#pragma once

#include <span>
#include <string>
#include <vector>

#include "cmd/scheduler/subcommands/check/refusals.h"

namespace muster::check {

// The levels that one profile sees on some nodes, the widest first.
struct ReadHierarchy {
  std::string scheduler_name;
  std::vector<std::string> levels;
  int64_t nodes = 0;
};

// Reports the levels that jobs, Topology objects and nodes have and a profile lacks, and the other way round.
std::vector<ReadHierarchy> CheckTopology(const Takeover& takeover, std::span<const ReadUnit> units,
                                         Findings& findings);

}  // namespace muster::check
