#pragma once

#include <optional>
#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/cluster/journal.h"
#include "framework/cluster/node_set.h"
#include "framework/cluster/resource_columns.h"
#include "framework/model/lru_map.h"
#include "framework/model/node.h"
#include "framework/model/pod.h"

namespace muster {

// Lets a plugin keep counters in step with the cluster. It sees bound pods, holds and a trial's pods alike,
// and trials are undone through the same calls, so RemovePod must exactly reverse AddPod and neither may
// fail. Calls come after the change. A pod's node may not exist (yet), and a pod may be removed as a later
// version with the same scheduling inputs, so keep no pointer to it.
class ClusterObserver {
 public:
  virtual ~ClusterObserver() = default;
  virtual void AddPod(const Pod& pod, NodeId node) = 0;
  virtual void RemovePod(const Pod& pod, NodeId node) = 0;
  // `before` is null for a new node and `after` for a deleted one.
  virtual void NodeChanged(NodeId /*node*/, const Node* /*before*/, const Node* /*after*/) {}
};

// One label's value on every node.
struct LabelColumn {
  // Null where the node lacks the label.
  const Symbol* Find(NodeId node) const { return labelled.Test(node) ? &values[node] : nullptr; }

  NodeColumn<Symbol> values;
  NodeBitset labelled;
};

class Trial;

// The nodes and the pods that take room on them, stored by column. Scheduling thread only.
class ClusterState {
 public:
  // `seed` breaks ties between nodes of equal score.
  explicit ClusterState(uint64_t seed = 0) : seed_(seed) {}
  ClusterState(const ClusterState&) = delete;
  ClusterState& operator=(const ClusterState&) = delete;

  // The size of a NodeColumn: every NodeId is below this.
  size_t slots() const { return slots_.size(); }
  // The nodes that exist.
  const NodeBitset& nodes() const { return existing_; }
  std::optional<NodeId> Find(const Symbol& name) const;
  // `id` must be in nodes().
  const Node& node(NodeId id) const { return *slots_[id].node; }
  std::span<const PodPtr> pods(NodeId id) const { return slots_[id].pods; }

  const ResourceColumns& resources() const { return resources_; }
  const NodeBitset& cordoned() const { return cordoned_; }
  // Nodes with a NoSchedule or NoExecute taint, and with a PreferNoSchedule one.
  const NodeBitset& hard_tainted() const { return hard_tainted_; }
  const NodeBitset& soft_tainted() const { return soft_tainted_; }
  // Returns the column of a node label, which is built on first use. Valid until the next call.
  const LabelColumn& label(const Symbol& key) const;
  // Among equal scores, the highest tie-break wins. It depends only on the node's name and the seed.
  uint32_t tie_break(NodeId id) const { return tie_breaks_[id]; }
  const NodeColumn<uint32_t>& tie_breaks() const { return tie_breaks_; }
  const Journal& journal() const { return journal_; }
  // Equal versions mean equal contents. Unlike the journal, they are as before once a trial is undone. The
  // cluster's leaves out changes to a pod that scheduling does not read.
  uint64_t version() const { return version_; }
  uint64_t version(NodeId id) const { return versions_[id]; }

  // `observer` must be added while the cluster is empty, and outlive its changes.
  void Observe(ClusterObserver& observer) { observers_.push_back(&observer); }

  NodeId SetNode(NodePtr node);
  // The node's pods stay, and count again if a node of that name returns.
  void RemoveNode(const Symbol& name);
  // Makes caches treat the node as changed.
  void Touch(NodeId id) { NoteChange(id, true); }
  void AddPod(PodPtr pod, const Symbol& node_name);
  // `pod` must be the same object that was passed to AddPod.
  void RemovePod(const Pod& pod, const Symbol& node_name);
  // Replaces a pod with a later version that has the same scheduling inputs. No count changes.
  void RefreshPod(const Pod& before, PodPtr after, const Symbol& node_name);

 private:
  friend class Trial;
  friend class TrialSuspension;

  static constexpr size_t kMaxLabelColumns = 128;

  struct Slot {
    NodePtr node;  // Null if the node does not exist but pods are bound to its name.
    std::vector<PodPtr> pods;
  };

  struct PodChange {
    PodPtr pod;
    NodeId node;
    size_t position;
    bool adds;
  };

  void NoteChange(NodeId id, bool object_changed);
  NodeId SlotFor(const Symbol& name);
  void FreeIfUnused(const Symbol& name);
  void ReplaceNode(NodeId id, NodePtr node);
  void CountLabels(const Node* node, int sign);
  size_t PositionOf(const Pod& pod, NodeId id) const;
  void InsertPod(PodPtr pod, NodeId id, size_t position);
  PodPtr ErasePod(NodeId id, size_t position);

  uint64_t seed_;
  NodeColumn<Slot> slots_;
  std::vector<NodeId> free_slots_;
  absl::flat_hash_map<Symbol, NodeId> ids_;
  NodeBitset existing_;
  NodeBitset cordoned_;
  NodeBitset hard_tainted_;
  NodeBitset soft_tainted_;
  NodeColumn<uint32_t> tie_breaks_;
  ResourceColumns resources_;
  // How many nodes have each label key. Keys that no node has share `unlabelled_`.
  absl::flat_hash_map<Symbol, int64_t> nodes_with_label_;
  LabelColumn unlabelled_;
  mutable LruMap<Symbol, LabelColumn> label_columns_{kMaxLabelColumns};
  Journal journal_;
  uint64_t versions_made_ = 0;
  uint64_t version_ = 0;
  NodeColumn<uint64_t> versions_;
  std::vector<Trial*> trials_;                   // The open ones, outermost first.
  std::vector<PodChange>* recording_ = nullptr;  // Set while trials are suspended.
  std::vector<ClusterObserver*> observers_;
};

}  // namespace muster
