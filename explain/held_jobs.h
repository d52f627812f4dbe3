#pragma once

#include <optional>
#include <vector>

#include "explain/unit_copy.h"

// Jobs that a queue manager holds have no pods, or only gated ones, so they are found through it.
namespace muster::explain {

// Returns them in the order in which the queue manager is likely to admit them.
std::vector<HeldJob> HeldJobsOf(const SchedulerView& view);
// Returns the job for which the unit's pods all stand in, or are all gated.
std::optional<HeldJob> HolderOf(const QueuedUnit& queued, const SchedulerView& view);

v1::Gang SummaryOfHeld(const HeldJob& job);
// Returns a copy that is made of the job's stand-ins, and can be tried if those can be foreseen.
UnitCopy CopyOf(const HeldJob& job, const SchedulerView& view);

}  // namespace muster::explain
