#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/btree_map.h>

#include "framework/placement/decision.h"
#include "framework/plugin/profile.h"
#include "framework/queue/backoff.h"
#include "framework/queue/unit_meter.h"

namespace muster {

// A pod that a plugin keeps out of the queue, until one of its hints says otherwise.
struct WaitCondition {
  PodPtr pod;
  size_t plugin = 0;
};

// Where a unit is in its life. Only SchedulingQueue changes this.
enum class UnitState : uint8_t {
  kChanged,        // Something about the unit has changed, and it waits to be assessed.
  kEvaluating,     // The loop is assessing or deciding it.
  kIncomplete,     // It cannot be tried yet: it lacks members, is gated, or waits for a plugin's answer.
  kActive,         // It waits for its turn.
  kBackoff,        // It pauses: after an error or a costly miss, or until another's long search has ended.
  kUnschedulable,  // It did not fit, and waits for an event that may help.
  kCommitting,     // Its plan is on its way through Reserve, Permit and PreBind.
  kPlaced,         // It has no pod for this scheduler to place.
};

// A unit with its member pods, for as long as it has any.
class QueuedUnit {
 public:
  struct Member {
    PodPtr pod;
    const Profile* profile = nullptr;  // Null for a pod of another scheduler.
    bool committed = false;            // The Committer has the pod, which is not yet seen bound or returned.
  };

  UnitState state() const { return state_; }
  // Whether the unit is tried only because it has waited the longest time.
  bool is_routine() const { return is_routine_; }

  bool waits_for_room() const { return lacks_room_since && state_ == UnitState::kUnschedulable; }

  // The result of the last assessment, which precedes every attempt.
  Unit unit;
  const Profile* profile = nullptr;

  // Set while the unit may be tried and its decisions find no room, to the time of the first of them.
  std::optional<TimePoint> lacks_room_since;

  bool is_gang = false;
  // The pods that are not terminating, by name. A lone pod leaves once it is bound.
  absl::btree_map<std::string, Member> members;
  size_t own_members = 0;  // How many members name one of this scheduler's profiles.

  // The gang as it stands now, which PluginHost::GangOf describes on demand.
  std::unique_ptr<Unit> snapshot;
  bool snapshot_is_current = false;
  UnitMeter meter;

 private:
  friend class SchedulingQueue;

  UnitState state_ = UnitState::kPlaced;
  bool is_routine_ = false;
  Timer timer_;  // Ends the present state.
  Backoff backoff_;
  TimePoint next_assessment_;
  uint64_t commit_ = 0;
  std::vector<WaitCondition> conditions_of_blocked_;
};

}  // namespace muster
