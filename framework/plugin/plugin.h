#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "framework/cluster/cluster_state.h"

namespace muster {

struct ClusterEvent {
  enum class Kind : uint8_t {
    kNodeChanged,  // Added or changed.
    kNodeRemoved,
    kPodAdded,    // Bound, held or relabelled.
    kPodRemoved,  // Gone, released or relabelled.
  };

  Kind kind = Kind::kNodeChanged;
  const Pod* pod = nullptr;    // For the pod kinds.
  std::optional<NodeId> node;  // For kNodeChanged, and for kPodRemoved while that node exists.
};

// An event that may lift a plugin's rejection.
struct RequeueHint {
  ClusterEvent::Kind kind = ClusterEvent::Kind::kNodeChanged;
  // Asked once for each shape of waiting pod, so it may read only its priority, its preemption policy and
  // what the plugin signs. Null means always.
  std::function<bool(const Pod& waiting, const ClusterEvent&)> helps;
};

// The base of every plugin, which also derives from the extension points that it serves, and from
// ClusterObserver if it keeps counters. Each profile has its own instance. All calls are on the scheduling
// thread, and none may block.
class Plugin {
 public:
  Plugin() = default;
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;
  virtual ~Plugin() = default;

  // A waiting unit is tried again without any hint when one of its pods changes, and when a node that changed
  // or lost a pod now passes all its filters. Hints are for what else can help: a change on another node, or
  // one that lifts a rejection by PreEnqueue, PlacementGenerate or PreFilter.
  virtual std::vector<RequeueHint> EventsToRegister() const { return {}; }

  // This replica leads from now on, and its watches have synced: the plugin may write on its own accord.
  virtual void StartLeading() {}
};

}  // namespace muster
