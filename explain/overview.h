#pragma once

#include <string>
#include <vector>

#include "explain/idle_accelerators.h"
#include "proto/scheduler.pb.h"

namespace muster {
struct SchedulerView;
}

namespace muster::explain {

// The whole cluster at a glance, as a value that may leave the scheduling thread.
struct Overview {
  static constexpr size_t kMaxQueued = 500;
  static constexpr int kLonePods = -1;

  // What one gang, or the lone pods together, have of a node.
  struct Portion {
    // An index into `gangs`.
    int gang = kLonePods;
    // Whether the room is only reserved or nominated. Other pods may still be using it.
    bool held = false;
    int64_t amount = 0;
  };

  struct NodeUsage {
    std::string name;
    // The node's topology domains, the widest first.
    std::vector<std::string> path;
    // Amounts are in thousandths of an accelerator, or else of a core.
    bool has_accelerators = false;
    // The resource by which pods request the accelerators; empty for devices that come by claim.
    std::string resource;
    int64_t capacity = 0;
    bool cordoned = false;
    std::string maintenance;  // Its window, or why that cannot be read; empty if it has none.
    std::vector<Portion> portions;
    IdleAccelerators unused;
  };

  // The nodes, sorted by path and name.
  std::vector<NodeUsage> hosts;
  // The gangs, those of other schedulers included, sorted by namespace and name.
  std::vector<v1::Gang> gangs;
  // The first of the gangs and lone pods that wait, in the queue's order, each with its index into `gangs`.
  std::vector<std::pair<v1::Gang, int>> queue;
  size_t queue_length = 0;
  // The teams' queues, each before its children.
  std::vector<v1::Queue> teams;
  std::vector<std::string> caveats;
};

Overview TakeOverview(const SchedulerView& view);

}  // namespace muster::explain
