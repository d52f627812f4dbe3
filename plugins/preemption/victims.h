#pragma once

#include <compare>
#include <optional>

#include "framework/plugin/advice_points.h"
#include "framework/plugin/cycle_points.h"
#include "framework/victims/victim_policy.h"

namespace muster::preemption {

inline constexpr std::string_view kNoVictims = "No preemption victims found for incoming pod";

// A lone pod that preempts lone pods, as kube-scheduler does it.
struct LonePreemptor {
  // Returns whether it may evict the victim without taking other pods along.
  bool MayEvict(const Pod& victim) const;
  // Whether one of the nodes has a member of a gang below its priority.
  bool OutranksGangOn(const NodeSet& nodes) const;

  const Pod& pod;
  const VictimPolicy& policy;
  PluginHost& host;
};

// Returns the pods that must leave `node` for `preemptor` to fit: all that it may evict are taken off, and as
// many as possible put back, those that a budget protects and the more important first. If there is no such
// set, the reason is added to `why_not`. Leaves the trial as it was. Without `may_overdraw` it takes no pod
// that a budget protects.
std::optional<Victims> SelectVictims(const LonePreemptor& preemptor, NodeId node, bool may_overdraw,
                                     WhatIf& what_if, Diagnosis& why_not);

// Returns the proposed pods as they stand on `node` now, if they may all be evicted and that makes room.
std::optional<Victims> ConfirmVictims(const LonePreemptor& preemptor, NodeId node, const Victims& proposed,
                                      WhatIf& what_if);

// The harm of one node's victims, with the weightiest part first.
struct NodeHarm {
  auto operator<=>(const NodeHarm&) const = default;
  // `victims` is not empty, and has the most important first.
  static NodeHarm Of(const Victims& victims);
  // The offset makes every victim add to the sum, also one of negative priority.
  static int64_t WeightOf(int32_t priority) { return priority + (int64_t{1} << 31U); }

  int64_t budget_violations = 0;
  int64_t top_priority = 0;
  int64_t priority_sum = 0;
  int64_t pods = 0;
  int64_t age_of_top = 0;  // Only its order matters.
};

// Whether `a` is spared before `b`: by priority, and then by age.
bool IsMoreImportant(const Pod& a, const Pod& b);
// Returns a number that is higher for a pod that started earlier.
int64_t AgeOf(const Pod& pod);

// Returns the candidate that does the least harm. `candidates` is not empty.

VictimsByNode::const_iterator LeastHarmful(const VictimsByNode& candidates);

}  // namespace muster::preemption
