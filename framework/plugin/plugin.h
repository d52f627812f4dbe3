#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "framework/cluster/cluster_state.h"

namespace muster {

struct ClusterEvent {
  enum class Kind : uint8_t {
    kNodeChanged,  // A node was added or changed.
    kNodeRemoved,
    kPodAdded,    // A pod was bound, held or relabelled.
    kPodRemoved,  // A pod is gone, or was released or relabelled.
  };

  Kind kind = Kind::kNodeChanged;
  const Pod* pod = nullptr;    // Set for kPodAdded and kPodRemoved.
  std::optional<NodeId> node;  // Set for kNodeChanged, and for kPodRemoved if the node exists.
};

// An event that may lift a plugin's rejection.
struct RequeueHint {
  ClusterEvent::Kind kind = ClusterEvent::Kind::kNodeChanged;
  // Says whether the event may help the pod; null means always. It is called once for all pods with equal
  // signatures, so it may read only the priority, the preemption policy and what the plugin signs.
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
  // or lost a pod now passes all its filters and may be enough. Hints are for what else can help: a change on
  // another node, or one that lifts a rejection by PreEnqueue, PlacementGenerate or PreFilter.
  virtual std::vector<RequeueHint> EventsToRegister() const { return {}; }

  // Called once this replica leads and its watches have synced. The plugin may then write at any time.
  virtual void StartLeading() {}
  // Called once when a leader begins to drain. It waits for the updates that its StatusWriter has by then.
  virtual void StopLeading() {}
};

}  // namespace muster
