#pragma once

#include <optional>

#include "framework/plugin/advice_points.h"
#include "framework/plugin/cycle_points.h"
#include "plugins/preemption/budgets.h"

namespace muster {

inline constexpr std::string_view kNoVictims = "No preemption victims found for incoming pod";

// Whether `preemptor` may evict `pod`. A gang's members are spared: the rest would run on as half a job.
bool MayEvict(const Pod& preemptor, const Pod& pod, PluginHost& host);

// The pods that must leave `node` for `preemptor` to fit: all that it may evict are taken off, and as many as
// possible put back, those that a budget protects and the more important first. If there is no such set, the
// reason is added to `why_not`. Leaves the trial as it was.
std::optional<Victims> SelectVictims(const Pod& preemptor, NodeId node, const Budgets& budgets,
                                     PluginHost& host, WhatIf& what_if, Diagnosis& why_not);

// The same pods as they stand on `node` now, if they may all be evicted and that makes room.
std::optional<Victims> ConfirmVictims(const Pod& preemptor, NodeId node, const Victims& proposed,
                                      PluginHost& host, WhatIf& what_if);

// The candidate that does the least harm: fewest budget violations, then the lowest top priority, the lowest
// sum of priorities, the fewest victims, and the latest start. `candidates` and their lists are not empty.
VictimsByNode::const_iterator LeastHarmful(const VictimsByNode& candidates);

}  // namespace muster
