#pragma once

#include <any>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "framework/model/pod.h"

// What a gang asks for, whichever labels or group object declared it.
namespace muster {

// An index into Gang::members.
using MemberId = uint32_t;

// The stages of its gang in which a member is alive. Stage 0 is the present one, and a stage begins when the
// members that end before it have finished.
struct StageSpan {
  static constexpr uint8_t kEnd = UINT8_MAX;

  bool operator==(const StageSpan&) const = default;
  bool Contains(int stage) const { return first <= stage && stage <= last; }

  uint8_t first = 0;
  uint8_t last = kEnd;
};

struct Member {
  enum class State : uint8_t {
    kReady,      // Unplaced, and past PreEnqueue.
    kExpected,   // A placeholder for a needed pod that cannot be placed yet. Room is held for it.
    kBlocked,    // Unplaced, and kept back by PreEnqueue. It counts toward nothing.
    kPlaced,     // Bound, or on its way.
    kSucceeded,  // It counts toward the minimum and takes no room.
    kComing,     // A placeholder for a pod that its owner is creating now. The gang waits for it, if need be.
    kLaterStage,  // A placeholder for a pod of a later stage. Room is held for it.
    kLeaving,     // It belongs to an earlier run, and counts toward nothing.
  };

  bool wants_node() const { return state == State::kReady || state == State::kExpected; }
  bool counts() const { return state == State::kPlaced || state == State::kSucceeded; }

  PodPtr pod;
  State state = State::kReady;
  Symbol node;  // The node of a member that is kPlaced.
  // Members of consecutive ranks should be close. Only the order matters.
  uint32_t rank = 0;
  StageSpan stages;
  bool essential = false;  // The job is useless without this member, as without its head or driver.
  bool guessed = false;    // No template describes this placeholder, so no pod is evicted for it.
};

// A request that some members lie in one domain of the network.
struct Closeness {
  enum class Kind : uint8_t {
    kRequired,
    kPreferred,
    kUnconstrained,  // Anywhere, filling small gaps; it names no level.
  };

  bool operator==(const Closeness&) const = default;

  Kind kind = Kind::kRequired;
  // The node label of the level.
  Symbol key;
  // If `key` is empty, this names the level by number, 0 being a host and 1 the narrowest above it. If it
  // is negative, `key` may also be the name of a tier.
  int64_t tier = 0;
  // Nodes with equal values of `key` are one domain, whatever their wider labels say.
  bool by_value_alone = false;
  // The name of the object that lists the levels, if any. `key` may then be its alias for a label.
  Symbol topology;
};

// Some of a gang's members, with what they ask for together. A group is met when its `min_count`, its
// `min_groups` and all its subgroups that are not optional are. Nothing of a group is bound unless that meets
// it.
struct Group {
  // Which of the group's members a preemption may evict.
  enum class Disruption : uint8_t {
    kDownToMinimum,  // Single members above the minimum, or else all.
    kSingle,
    kWhole,
  };

  // The name for messages, such as "role worker". It is empty for a gang's root.
  std::string name;
  // The members in rising order, those of the subgroups included. Subgroups share no member.
  std::vector<MemberId> members;
  // How many members must have a node; 0 if they are independent.
  int64_t min_count = 0;
  // How many of its optional subgroups must be met.
  int64_t min_groups = 0;
  // Whether its parent can be met without it.
  bool optional = false;
  std::vector<Closeness> closeness;
  Disruption disruption = Disruption::kDownToMinimum;
  std::vector<Group> subgroups;
};

struct Gang {
  // Adds a member to the gang and to its root group.
  MemberId Add(Member member);

  // The name for messages, such as "gang team-a/train".
  std::string title;
  std::vector<Member> members;
  Group root;
  // The group object's priority and preemption policy, if it has them, override the members' own.
  std::optional<int32_t> priority;
  bool may_preempt = true;
  // Whether a queue manager, such as Kueue, has admitted the gang.
  bool admitted = false;
  // Whether members of this run have had nodes, and have them still or have finished.
  bool started = false;
  // For how much longer room is held for the expected members; zero once they have made no progress.
  Duration hold_for{};
  // For how long room is held for the next stage, once a member of the present one has left.
  Duration hold_timeout{};
  // The minimum that the gang declares, or what its owner wants now if that is less.
  std::optional<int64_t> size;
  // Whether the members are replaced one by one and never finish, as in a LeaderWorkerSet.
  bool serving = false;
  // The gang's own limit, if any, on its time below the minimum before its bound pods are deleted.
  std::optional<Duration> release_after;
  // The UID of the object that names the gang, if there is one. The members' Bindings carry it.
  std::string group_uid;
  // What the GangPlugin keeps from Describe for Assessed.
  std::any notes;
};

// Whether the gang has a member in state kLaterStage.
bool HasLaterStages(const Gang& gang);

// How far a group is from being met.
struct Quorum {
  int64_t placed = 0;     // How many members are placed or have succeeded.
  int64_t available = 0;  // How many members want a node.
  // The fewest further members with which it could be met; 0 if it is.
  int64_t shortfall = 0;
  // The group, this one or one below, that cannot be met with the members that there are; null if it can.
  const Group* lacking = nullptr;
};

Quorum QuorumOf(const Gang& gang, const Group& group);

// Puts `added`, whose members are among the root's, where it belongs in the tree: below the smallest group
// that has them all, and above the groups that it has whole. A group with the same members takes on its
// requests instead. False, changing nothing, if it cuts across a group.
bool Nest(Group& root, Group added);

}  // namespace muster
