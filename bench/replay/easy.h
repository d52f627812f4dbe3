#pragma once

#include <span>
#include <vector>

#include "sim/trace/trace.h"

namespace muster::replay {

// Gives each job the limit that a person might: the first round time above 1 to 3 times its duration.
void ModelLimits(std::span<sim::TraceJob> jobs, unsigned seed);

// Returns each job's wait under EASY backfill, on nodes of 8 GPUs. A job of up to 8 GPUs takes the fullest
// node that holds it, and a larger one whole nodes. Every job must have a limit that it keeps, and fit the
// cluster.
std::vector<Duration> WaitsUnderEasy(std::span<const sim::TraceJob> jobs, size_t nodes);

}  // namespace muster::replay
