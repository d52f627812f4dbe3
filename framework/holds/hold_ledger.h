#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <absl/functional/function_ref.h>

#include "framework/cluster/trial.h"
#include "framework/plugin/hold.h"

namespace muster {

// Keeps every hold, at most one for a pod UID, and adds its pod to the cluster state. The ledger must not be
// changed during a trial.
class HoldLedger {
 public:
  // `on_freed` is called for each hold that ends without its pod taking the room.
  HoldLedger(ClusterState& cluster, EventLoop& loop, std::function<void(const Hold&)> on_freed)
      : cluster_(cluster), loop_(loop), on_freed_(std::move(on_freed)) {}

  // Sets the one listener that hears of each hold for a missing pod as it begins (1), is renewed (0) and ends
  // (-1). The listener must not change the ledger.
  void OnHoldForMissingPod(std::function<void(const Hold&, int sign)> listener) {
    on_missing_ = std::move(listener);
  }

  // Holds room for one pod, in place of its earlier hold.
  void Set(Hold hold);
  // Ends the pod's hold, if it has one. `taken` names the node that the pod really is on now.
  void Release(const std::string& pod_uid, const Symbol& taken = {});
  // Makes `holds`, which have one priority and yield alike, the owner's placeholders for this purpose. A hold
  // that stays the same keeps its start time and wakes nobody, and its lifetime begins anew.
  void Replace(const std::string& owner, Hold::Purpose purpose, std::vector<Hold> holds);

  // Returns the pod's hold, or null.
  const Hold* Find(const std::string& pod_uid) const;
  // Returns copies of the owner's placeholders for this purpose.
  std::vector<Hold> HoldsOf(const std::string& owner, Hold::Purpose purpose) const;
  // Returns the holds on the node that are not assumed. The span is valid until the ledger changes.
  std::span<const Hold* const> PromisedOn(const Symbol& node) const;
  // Whether the unit with this key has a hold that is neither assumed nor a reservation.
  bool HasPromises(const std::string& owner) const { return promises_by_owner_.contains(owner); }
  bool HasReservation(const std::string& owner) const {
    return !placeholders_.empty() && placeholders_.contains({Hold::Purpose::kReservation, owner});
  }
  // Returns the nodes on which room is held for the job of this unit, which a queue manager has admitted.
  NodeSet AdmittedNodesOf(const Unit& unit) const;
  bool has_placeholders() const { return !placeholders_.empty(); }
  size_t size() const { return entries_.size(); }
  // Counts the promises that have ended or been replaced so far.
  uint64_t promises_ended() const { return promises_ended_; }

  // Takes the holds that do not count against the unit out of the cluster, for the length of the trial.
  void LiftFor(const Unit& unit, Trial& trial) const;
  // Does the same for the holds on some nodes only.
  void LiftFor(const Unit& unit, const NodeSet& nodes, Trial& trial) const;
  // Returns the nodes that have a hold which is not assumed.
  const NodeSet& PromisedNodes() const;
  // Returns those of them on which room is promised to a queue that passes the test.
  NodeSet PromisedNodesOf(absl::FunctionRef<bool(const Symbol& queue)> test) const;
  // Takes out the placeholders that do count against the unit, and returns whether there are any.
  bool LiftPlaceholdersAgainst(const Unit& unit, Trial& trial) const;
  // Takes out the reservations on these nodes that do count against the unit.
  void LiftReservationsOn(const NodeSet& nodes, const Unit& unit, Trial& trial) const;
  void LiftAllPromises(Trial& trial) const;
  void LiftPromisesOn(const Symbol& node, Trial& trial) const;

 private:
  struct Entry {
    Hold hold;
    Timer expiry;
  };

  bool Renew(const Hold& wanted);
  Timer ExpiryOf(const Hold& hold);
  void Lift(const Hold& hold, Trial& trial) const;
  void ForEachAdmission(const std::string& owner, absl::FunctionRef<void(const Hold&)> visit) const;

  ClusterState& cluster_;
  EventLoop& loop_;
  std::function<void(const Hold&)> on_freed_;
  std::function<void(const Hold&, int sign)> on_missing_;
  absl::node_hash_map<std::string, Entry> entries_;

  // In these indexes the last part of the key is the pod's UID.
  std::map<std::pair<Hold::Purpose, std::string>, std::map<std::string, const Hold*>> placeholders_;
  std::map<std::pair<int32_t, std::string>, const Hold*> nominations_by_priority_;
  std::map<std::pair<std::string, std::string>, const Hold*> nominations_by_owner_;
  absl::flat_hash_map<Symbol, std::vector<const Hold*>> promised_by_node_;
  absl::flat_hash_map<std::string, size_t> promises_by_owner_;
  uint64_t promises_ended_ = 0;
  mutable NodeSet promised_nodes_;
  mutable uint64_t promised_nodes_version_ = 0;
};

}  // namespace muster
