#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "framework/model/pod.h"

// What a gang asks for, whichever dialect said it.
namespace muster {

// An index into Gang::members.
using MemberId = uint32_t;

struct Member {
  enum class State : uint8_t {
    kReady,      // Unplaced, and past PreEnqueue.
    kExpected,   // A likeness of a pod that the minimum needs and that cannot be placed yet. Room is held for
                 // it.
    kBlocked,    // Unplaced, and kept back by PreEnqueue. It counts toward nothing.
    kPlaced,     // Bound, or on its way.
    kSucceeded,  // It counts toward the minimum and takes no room.
  };

  bool wants_node() const { return state == State::kReady || state == State::kExpected; }
  bool counts() const { return state == State::kPlaced || state == State::kSucceeded; }

  PodPtr pod;
  State state = State::kReady;
  Symbol node;  // For kPlaced.
  // Members of consecutive ranks should be close. Only the order matters.
  uint32_t rank = 0;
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
  // Where there is no key: the level by number, 1 being the narrowest above a host.
  int64_t tier = 0;
  // Nodes with equal values of `key` are one domain, whatever their wider labels say.
  bool by_value_alone = false;
};

// Some of a gang's members, with what they ask for together. A group is met when its `min_count`, its
// `min_groups` and all its subgroups that are not optional are. Nothing of a group is bound unless that meets
// it.
struct Group {
  // What a preemption may take.
  enum class Disruption : uint8_t {
    kDownToMinimum,  // Single members above the minimum, or else all.
    kSingle,
    kWhole,
  };

  // For messages: "role worker". Empty for a gang's root.
  std::string name;
  // In rising order, those of its subgroups included. Subgroups share no member.
  std::vector<MemberId> members;
  // How many of them must have a place; 0 if they are independent.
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
  // Also to the root's members.
  MemberId Add(Member member);

  // For messages: "gang team-a/train".
  std::string title;
  std::vector<Member> members;
  Group root;
  // Stand in for the members' own, if the group object has them.
  std::optional<int32_t> priority;
  bool may_preempt = true;
  // A queue manager has given it quota.
  bool admitted = false;
  // For how much longer room is held for the expected members; zero once they have made no progress.
  Duration hold_for{};
  // The minimum that its dialect gave, where the root's is only that of the next step.
  std::optional<int64_t> size;
  // Its members are replaced one by one, and never finish.
  bool serving = false;
  // How long it may stay below its minimum before its bound pods are deleted, if it has its own limit.
  std::optional<Duration> release_after;
  // Of the object that names the gang, if there is one. Its members' Bindings carry it.
  std::string group_uid;
};

// How far a group is from being met.
struct Quorum {
  int64_t placed = 0;     // Its members that count.
  int64_t available = 0;  // Those that want a node.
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
