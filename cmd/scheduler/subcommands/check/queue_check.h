#pragma once

#include <span>
#include <string>
#include <vector>

#include "cmd/scheduler/subcommands/check/refusals.h"
#include "plugins/queues/definitions/spec.h"

namespace muster::check {

// A queue as Muster understands it.
struct ReadQueue {
  // Returns the guarantee as it is written, which the cluster may be too small for.
  double StatedGuarantee(const QueueStatus::Resource& resource) const;

  QueueStatus status;
  queues::QueueSpec spec;
  std::vector<std::string> pools;  // The names that the spec's dimensions refer to.
  std::string_view reclaim;
  int64_t jobs = 0;
};

// Returns the queues, each before its children. Call it while running pods still have their nodes.
std::vector<ReadQueue> ReadQueues(const Takeover& takeover);

// Counts the queues' jobs, and reports the queues that would not work as they are written.
void CheckQueues(const Takeover& takeover, std::span<const ReadUnit> units, std::span<ReadQueue> queues,
                 Findings& findings);

}  // namespace muster::check
