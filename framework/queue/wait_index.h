#pragma once

#include <functional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "framework/cluster/hold_ledger.h"
#include "framework/queue/queued_unit.h"

namespace muster {

// Units that wait for the same thing.
struct WaitClass {
  WaitCondition condition;
  const Profile* profile = nullptr;
  // Each with its own pod of this kind; one of those is the condition's.
  absl::flat_hash_map<QueuedUnit*, PodPtr> units;
};

// Wakes the waiting units that a change can help, and no others. A check is made once for each class, however
// many units are in it.
class WaitIndex {
 public:
  // `wake` gets units in no particular order, already removed from the index.
  WaitIndex(ClusterState& cluster, const HoldLedger& holds, std::function<void(QueuedUnit&)> wake)
      : cluster_(cluster), holds_(holds), wake_(std::move(wake)) {}

  void Add(QueuedUnit& unit, std::vector<WaitCondition> conditions);
  void Remove(QueuedUnit& unit);

  // Asks the hints of the plugins that keep units waiting.
  void OnEvent(const ClusterEvent& event);
  // A plugin's own news; see PluginHost::Requeue.
  void Requeue(const Profile& profile, size_t plugin, const std::function<bool(const Pod&)>& helps);
  // See PluginHost::RequeueUsersOf.
  void RequeueUsersOf(const Symbol& volume);

  // The node changed or lost a pod. Such nodes are gathered, and looked at together by CheckLoosenedNodes.
  void NoteLoosened(NodeId node);
  void CheckLoosenedNodes();

 private:
  using ClassSet = absl::flat_hash_set<WaitClass*>;

  void ForgetVolumes(QueuedUnit& unit);
  void WakeAll(const std::vector<WaitClass*>& classes);

  ClusterState& cluster_;
  const HoldLedger& holds_;
  std::function<void(QueuedUnit&)> wake_;
  absl::node_hash_map<std::string, WaitClass> classes_;
  ClassSet want_nodes_;
  absl::flat_hash_map<const Profile::Instance*, ClassSet> by_plugin_;
  // Pods of one shape use different claims, so a class's pod cannot speak for the others here.
  absl::flat_hash_map<Symbol, absl::flat_hash_set<QueuedUnit*>> by_volume_;
  absl::flat_hash_map<QueuedUnit*, std::vector<Symbol>> volumes_of_;
  NodeSet loosened_;
};

}  // namespace muster
