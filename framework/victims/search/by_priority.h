#pragma once

#include <optional>

#include "framework/victims/search/planner.h"

namespace muster {

// Like PlanPreemption, for a gang whose members may differ in priority. A pod is evicted only to make room
// for members that outrank it. `pool` is that of `policy`, the highest member's, on `nodes`.
std::optional<Proposal> PlanPreemptionByPriority(const Unit& unit, const VictimPool::Sources& sources,
                                                 const VictimPolicy& policy, const VictimPool& pool,
                                                 const NodeSet& nodes, WhatIf& what_if);

}  // namespace muster
