#pragma once

#include <set>
#include <string>
#include <vector>

#include "cmd/scheduler/subcommands/check/queue_check.h"
#include "cmd/scheduler/subcommands/check/topology_check.h"

namespace muster::check {

struct Report {
  // Unless `in_full`, long lists are cut.
  std::string AsText(bool in_full) const;
  std::string AsJson() const;

  std::string source;
  std::set<std::string> scheduler_names;
  int64_t pods = 0;
  int64_t workloads = 0;
  Findings findings;
  std::vector<ReadQueue> queues;
  std::vector<ReadHierarchy> hierarchies;
};

}  // namespace muster::check
