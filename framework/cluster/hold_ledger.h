#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "base/event_loop.h"
#include "framework/cluster/trial.h"

namespace muster {

// Room kept on a node for a pod that the API server does not show there. Plugins see it as a pod on the node.
// It does not bind other schedulers.
struct Hold {
  enum class Kind : uint8_t {
    // The pod is on its way there: at Permit, in PreBind, or bound and not yet seen so. Counts against all.
    kAssumed,
    // A nomination or a reservation. Counts only against other units of its priority or below.
    kPromised,
  };

  Kind kind = Kind::kAssumed;
  std::string owner;  // The key of the unit that it serves.
  PodPtr pod;         // Real, or a likeness of one that is expected, under a UID of its own.
  Symbol node;
  int32_t priority = 0;
  std::optional<Duration> lifetime;
};

// Every hold, at most one for a pod UID. Not to be changed during a trial.
class HoldLedger {
 public:
  // `on_freed` is told of each hold that ends without its pod taking the room.
  HoldLedger(ClusterState& cluster, EventLoop& loop, std::function<void(const Hold&)> on_freed)
      : cluster_(cluster), loop_(loop), on_freed_(std::move(on_freed)) {}

  // Replaces the pod's earlier hold.
  void Add(Hold hold);
  // Ends the pod's hold, if it has one. `taken` names the node that the pod now really is on.
  void Release(const std::string& pod_uid, const Symbol& taken = {});

  // Null if the pod has none.
  const Hold* Find(const std::string& pod_uid) const;
  // The pods to which room on `node` is promised at a priority below this one.
  std::vector<PodPtr> PromisedBelow(int32_t priority, const Symbol& node) const;
  size_t size() const { return entries_.size(); }

  // Takes the holds that do not count against a unit out of the cluster for the length of `trial`.
  void LiftFor(const std::string& owner, int32_t priority, Trial& trial) const;

 private:
  struct Entry {
    Hold hold;
    Timer expiry;
  };

  ClusterState& cluster_;
  EventLoop& loop_;
  std::function<void(const Hold&)> on_freed_;
  absl::flat_hash_map<std::string, Entry> entries_;
  // The pod UIDs of the holds that can be lifted.
  std::set<std::pair<std::string, std::string>> promised_by_owner_;
  std::set<std::pair<int32_t, std::string>> promised_by_priority_;
};

}  // namespace muster
