#pragma once

#include <algorithm>
#include <any>
#include <optional>
#include <string>
#include <vector>

#include "framework/cluster/node_set.h"
#include "framework/model/pod.h"

namespace muster {

// What a gang asks for, whichever dialect said it.
struct Gang {
  // For messages: "gang team-a/train".
  std::string title;
  // How many members must run together; 0 for a group whose pods are independent.
  int64_t min_count = 0;
  // A node label whose value all members must share.
  Symbol required_topology;
};

// What is queued and decided as one: a gang, or a lone pod as a gang of one. Terminating pods are in no list.
struct Unit {
  // How many of `ready` must be placed together, or none.
  size_t Needed() const {
    return gang ? static_cast<size_t>(std::max<int64_t>(gang->min_count - std::ssize(placed), 0)) : 1;
  }

  std::string key;
  std::optional<Gang> gang;
  std::vector<PodPtr> ready;    // Unplaced, and past PreEnqueue; by name.
  std::vector<PodPtr> blocked;  // Unplaced, and kept back by PreEnqueue.
  std::vector<PodPtr> placed;   // Bound, or on their way.
  int32_t priority = 0;         // The highest of `ready`.
  int64_t created_at = 0;       // The earliest of `ready`, in Unix seconds.
};

// A set of nodes in which a whole unit may be tried.
struct Placement {
  std::string name;
  std::optional<NodeSet> nodes;  // Nothing: the whole cluster.
};

// One plugin's notes on one pod, written in PreFilter or PreScore and kept until the pod is bound.
class PluginState {
 public:
  template <typename T>
  T& Emplace() {
    return value_.emplace<T>();
  }
  // Null if nothing of that type was written, as when a profile leaves out the plugin's PreFilter.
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
  PodPtr pod;
  NodeId node{};  // Valid only in the turn that made the plan.
  Symbol node_name;
  std::vector<PluginState> states;  // By the profile's plugin index.
};

// The outcome of a trial, as a value.
using Plan = std::vector<Assignment>;

}  // namespace muster
