#pragma once

#include <optional>

#include "framework/victims/search/by_priority.h"

namespace muster {

// Like PlanPreemptionByPriority, for a unit that is over a limit. The victims must make room, and also bring
// the unit within its quota, for which they may be anywhere.
std::optional<Proposal> PlanPreemptionUnderQuota(const Unit& unit, const VictimPool::Sources& sources,
                                                 const VictimPolicy& policy, const VictimPool& pool,
                                                 const NodeSet& nodes, QuotaCheck& quota, WhatIf& what_if);

}  // namespace muster
