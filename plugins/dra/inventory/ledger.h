#pragma once

#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "framework/plugin/host.h"
#include "framework/plugin/planning.h"
#include "plugins/dra/inventory/inventory.h"

namespace muster::dra {

// Decides which allocations count in which View, and keeps the inventory in step: those that claims show, and
// those that pods carry in holds and trials. An allocation counts once, however many pods share its claim.
class Ledger {
 public:
  // While a LookAhead exists, view() treats the devices of pods that have gone as free.
  class LookAhead {
   public:
    explicit LookAhead(Ledger& ledger) : ledger_(ledger) { ++ledger_.looking_ahead_; }
    LookAhead(const LookAhead&) = delete;
    LookAhead& operator=(const LookAhead&) = delete;
    ~LookAhead() { --ledger_.looking_ahead_; }

   private:
    Ledger& ledger_;
  };

  Ledger(Inventory& inventory, PluginHost& host)
      : inventory_(inventory), host_(host), plans_(host.shared().Get<PlanSlot>(host)) {}

  // `claim` is null once it is deleted.
  void SetClaim(const Symbol& id, ClaimPtr claim, Inventory::Effect& effect);
  // `sign` is 1 for ClusterObserver::AddPod and -1 for RemovePod.
  void CountPod(const Pod& pod, NodeId node, int sign);
  // Starts (`sign` 1) or stops (-1) counting a choice's devices as used, whether or not its pod holds them.
  void Keep(const Choice& choice, int sign, Inventory::Effect& effect);

  // Returns null if there is no such claim.
  ClaimPtr FindClaim(const Symbol& id) const;
  // Returns all claims, sorted by id.
  std::vector<ClaimPtr> Claims() const;
  // Returns the unwritten allocation that an assumed or trial pod chose for the claim; null if none did.
  AllocationPtr Pending(const Symbol& id, const std::string& uid) const;
  // Whether any pod, or the given one, is bound or being bound with the claim.
  bool InUse(const Symbol& id) const;
  bool InUseBy(const Symbol& id, const std::string& pod_uid) const;
  // Whether reservedFor has no room for the consumer, counting the pods that are being bound.
  bool Full(const Claim& claim, const Consumer& consumer) const;
  // Whether the ResourceClaim controller is about to deallocate the claim.
  bool Leaving(const Symbol& id) const;
  bool any_leaving() const { return leaving_ > 0; }
  // Whether room on the node is promised to a pod for which no devices are chosen: a "bare" promise.
  bool HasBarePromise(NodeId node) const { return bare_promises_.contains(node); }
  // The nodes with bare promises, and a number that changes whenever those promises do.
  NodeSet NodesWithBarePromises() const;
  uint64_t promise_stamp() const { return promise_stamp_; }

  // Returns kSoon inside a trial that has removed a running pod, or is about a later time.
  View view() const {
    return any_leaving() && (looking_ahead_ > 0 || plans_.is_planning || !lifted_.empty()) ? View::kSoon
                                                                                           : View::kNow;
  }

 private:
  struct Held {
    AllocationPtr allocation;
    std::string claim_uid;
    // A promised allocation may name devices that are still in use, so other pods may adopt only firm ones.
    int firm = 0;
    int promised = 0;
  };
  struct Counted {
    bool operator==(const Counted&) const = default;

    AllocationPtr allocation;
    View view = View::kNow;
  };
  struct Entry {
    ClaimPtr claim;
    std::vector<Held> held;
    absl::flat_hash_map<std::string, int> users;  // By pod UID.
    std::vector<Counted> counted;
    bool leaving = false;
  };

  const Entry* Find(const Symbol& id) const;
  static void Hold(Entry& entry, const Choice& choice, int Held::* count, int sign);
  void CountUser(const Symbol& id, const Pod& pod, const Choice* choice, int sign);
  bool RemovedByTrial(const Pod& pod) const;
  bool AllConsumersGone(const Entry& entry) const;
  void Recount(const Symbol& id, Entry& entry, Inventory::Effect* effect);

  Inventory& inventory_;
  PluginHost& host_;
  const PlanSlot& plans_;
  absl::node_hash_map<Symbol, Entry> entries_;
  // The UIDs of the pods that a trial has taken off their nodes.
  absl::flat_hash_set<std::string> lifted_;
  absl::flat_hash_map<NodeId, int> bare_promises_;
  uint64_t promise_stamp_ = 0;
  int64_t leaving_ = 0;
  int looking_ahead_ = 0;
};

// The pod with this UID, as the watch last showed it; null if it is gone or has finished.
PodPtr FindLivePod(const PluginHost& host, const Symbol& ns, const std::string& name, const std::string& uid);

}  // namespace muster::dra
