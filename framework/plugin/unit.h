#pragma once

#include <any>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/cluster/node_set.h"
#include "framework/model/pod.h"
#include "framework/plugin/gang.h"

namespace muster {

struct QueueEntry;

// How long a unit will take its room, grace period included.
struct RunLength {
  bool is_limit = false;
  // The limit, or else the mean of what similar jobs have run.
  int64_t seconds = 0;
  int64_t deadline = INT64_MAX;  // With a limit, it also ends by this Unix time.
  // Without one, these name the jobs that are most like it, and all those of its size.
  uint64_t kind = 0;
  uint64_t size = 0;
};

// What is queued and decided as one: a gang, or a lone pod as a gang of one. Terminating pods are in no list.
struct Unit {
  // Returns whether the unit has members on nodes, but fewer than its minimum or with stages still to come.
  bool half_bound() const { return (needed > 0 || has_later_stages) && !placed.empty(); }
  // Whether its pods are stand-ins; see Pod::stand_in.
  bool stands_in() const { return !ready.empty() && ready[0]->stand_in; }

  std::string key;
  std::optional<Gang> gang;
  std::vector<PodPtr> ready;    // Unplaced, and past PreEnqueue; sorted by name.
  std::vector<PodPtr> blocked;  // Unplaced, and kept back by PreEnqueue.
  std::vector<PodPtr> placed;   // Bound, by whichever scheduler, or on their way.
  // The fewest members, ready or expected, that must be placed together; 0 once the minimum is reached.
  size_t needed = 1;
  // The gang's, or else the highest of `ready` and the placeholders, or else of `placed`.
  int32_t priority = 0;
  int64_t created_at = 0;         // The earliest creation of the same real pods, in Unix seconds.
  uint64_t arrival = UINT64_MAX;  // Numbers the units in the order in which this process first saw them.
  bool has_later_stages = false;
  std::optional<int64_t> started_at;  // The earliest start of `placed`, in Unix seconds.
  RunLength run;
  // The owners of the holds that a queue manager was promised for its ready pods.
  std::vector<std::string> admissions;
  // Until this Unix time the gang requires the topology that it only prefers.
  std::optional<int64_t> holds_out_until;

  // The key of the unit's queue; empty if it is in none. `entry` is null while there are no queues.
  Symbol queue;
  std::shared_ptr<const QueueEntry> entry;
  Symbol guaranteed_by;          // The queue or ancestor whose unused guarantee its minimum fits in, if any.
  bool needs_to_borrow = false;  // Its minimum is more than all that its queue is guaranteed.

  bool within_guarantee() const { return !guaranteed_by.empty(); }
};

// For some members, the node to try before all others.
using Seats = absl::flat_hash_map<MemberId, NodeId>;

// A set of nodes in which a group of members may be tried.
struct Placement {
  std::string name;
  std::optional<NodeSet> nodes;  // Nothing stands for the whole cluster.
  std::shared_ptr<const Seats> seats;
};

// One plugin's notes on one pod, written in PreFilter or PreScore and kept until the pod is bound.
class PluginState {
 public:
  template <typename T>
  T& Emplace() {
    return value_.emplace<T>();
  }
  // Returns null if no T was written, as when a profile leaves out the plugin's PreFilter.
  template <typename T>
  T* Find() {
    return std::any_cast<T>(&value_);
  }
  template <typename T>
  const T* Find() const {
    return std::any_cast<T>(&value_);
  }

 private:
  std::any value_;
};

// One member's part of a plan.
struct Assignment {
  PodPtr pod;     // The pod, with what the filters picked for it on the node.
  NodeId node{};  // Valid only in the turn that made the plan.
  Symbol node_name;
  std::vector<PluginState> states;  // Indexed like the profile's plugins.
  // The pod is a placeholder of a later stage, and requests only what the stages before it do not leave.
  bool of_later_stage = false;
};

// The outcome of a trial, as a value, in the order in which the trial placed the members.
using Plan = std::vector<Assignment>;

// Returns the plan's first `members`, and those of later stages, which come last.
inline Plan FirstOf(Plan plan, size_t members) {
  size_t kept = 0;
  std::erase_if(plan, [&](const Assignment& each) { return !each.of_later_stage && kept++ >= members; });
  return plan;
}

// Returns the part of a unit's plan that its minimum needs.
inline Plan MinimumOf(const Unit& unit, Plan plan) {
  // With subgroups, the first members of a plan need not be those that meet the minimum.
  if (unit.gang && !unit.gang->root.subgroups.empty()) return plan;
  return FirstOf(std::move(plan), unit.needed);
}

}  // namespace muster
