#pragma once

#include <optional>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "framework/plugin/accelerators.h"
#include "framework/victims/pod_removal.h"
#include "framework/victims/victim_policy.h"

namespace muster::reservation {

// Where a gang will fit once some pods have ended.
struct Target {
  Plan assignments;
  // The pods that must end first. Those that the gang may preempt are not among them.
  std::vector<PodPtr> blockers;
};

// Returns the part of a gang's plan that its minimum needs.
Plan MinimumOf(const Unit& unit, Plan plan);

// Returns when the pod's activeDeadlineSeconds ends it, in Unix seconds; nothing if it has none.
std::optional<int64_t> DeadlineOf(const Pod& pod, int64_t now);

// Finds the target that clears soonest, by ending pods in the order in which they are likely to end until the
// gang fits. Every call leaves the trial as it was.
class TargetFinder {
 public:
  // `policy` is set if the gang preempts.
  TargetFinder(const Unit& unit, const std::optional<VictimPolicy>& policy, const Accelerators& accelerators,
               PluginHost& host, WhatIf& what_if);

  // Waits only for pods on `draining`, and not for those with the UIDs in `stuck`. Room that is free
  // elsewhere counts.
  std::optional<Target> Find(const NodeSet& draining, const absl::flat_hash_set<std::string>& stuck = {});
  // Returns the earlier target as it stands now; nothing if it may no longer do.
  std::optional<Target> Confirm(const Plan& assignments);
  // Returns whether the gang would fit if there were no promises, and no pods but the nodes' own; nothing if
  // the search gives up.
  std::optional<bool> FitsEmptyCluster();

 private:
  // A pod, with a guess at the seconds until it and those before it on its node have ended. They are 0 for a
  // pod that the gang may evict.
  struct End {
    double seconds = 0;
    uint32_t tie_break = 0;
    NodeId node{};
    const PodPtr* pod = nullptr;  // Valid until the trial changes.
  };

  static bool IsLater(const End& a, const End& b);
  // Returns the target for which the fewest of `ends` end. `stops` is as for PodRemoval::Shortest.
  std::optional<Target> Clear(std::span<const End> ends, std::span<const size_t> stops);
  // Returns the pods of `cleared` that must stay off their nodes. `ends` is their forecast.
  std::vector<PodPtr> BlockersOf(const Plan& assignments, std::span<const RunningPod> cleared,
                                 std::span<const End> ends);
  static std::vector<RunningPod> PodsOf(std::span<const End> ends);
  std::vector<End> SortedEndsOn(const NodeSet& nodes, const absl::flat_hash_set<std::string>& stuck);
  std::vector<End> EndsOn(const NodeSet& nodes, const absl::flat_hash_set<std::string>& stuck);
  bool MayEvict(const Pod& pod);
  // Whether the pod stays for as long as the gang waits.
  bool IsFixture(const Pod& pod) const;
  void Forecast(NodeId node, const absl::flat_hash_set<std::string>& stuck, std::vector<End>& ends);

  const Unit& unit_;
  const std::optional<VictimPolicy>& policy_;
  const Accelerators& accelerators_;
  PluginHost& host_;
  WhatIf& what_if_;
  int64_t now_;
  bool wants_accelerators_;
  absl::flat_hash_set<std::string_view> own_uids_;
  absl::flat_hash_map<const Unit*, bool> evictable_gangs_;
};

}  // namespace muster::reservation
