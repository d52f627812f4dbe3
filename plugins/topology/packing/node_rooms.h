#pragma once

#include <memory>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "plugins/topology/packing/pod_mix.h"

namespace muster::topology {

// One node as packing sees it.
struct NodeRoom {
  // Returns what PoolMix::Usable does for this node with `left`, plus a little for pods that are not usual
  // yet.
  float Usable(const Room& left) const;

  bool has_accelerators = false;
  std::vector<std::pair<Symbol, double>> units;  // See Accelerators::UnitsOn.
  std::shared_ptr<const PoolMix> pool;
  HostAmounts allocatable;
  float weight_of_unknown = 0;
  Room room;
  float usable = 0;

 private:
  friend class NodeRooms;

  uint64_t layout_ = 0;
  uint64_t pool_hash_ = 0;  // 0 until the members above `room` are set.
};

// Keeps a NodeRoom for each node, and computes it again when it is read after a change.
class NodeRooms {
 public:
  // Call only while the plugin is constructed.
  explicit NodeRooms(PluginHost& host)
      : cluster_(host.cluster()), accelerators_(Accelerators::Of(host)), mix_(host) {}

  void NodeChanged(NodeId node, const Node* before, const Node* after);
  bool any_accelerators() const;
  // Follows the cluster's mix of pods, and returns a number that changes when every room has.
  uint64_t Update();
  const std::vector<PodMix::Kind>& usual() const { return mix_.usual(); }

  const NodeRoom& On(NodeId node) {
    HashOf(node);
    return rooms_[node];
  }
  // Returns a hash that is equal for nodes with equal rooms.
  uint64_t HashOf(NodeId node) {
    if (stamps_[node].version != cluster_.version(node)) Refresh(node);
    return stamps_[node].hash;
  }

 private:
  struct Stamp {
    uint64_t version = 0;
    uint64_t hash = 0;
  };
  // What each usual kind would take; nothing if it cannot run on the node.
  using Asks = std::vector<std::pair<int32_t, int32_t>>;

  void Refresh(NodeId node);
  void Describe(NodeId node, NodeRoom& room);
  Asks AsksOn(NodeId node, const NodeRoom& room) const;
  FreeDevices FreeOn(NodeId node, const NodeRoom& room) const;

  const ClusterState& cluster_;
  const Accelerators& accelerators_;
  PodMix mix_;
  uint64_t epoch_ = 0;
  int64_t nodes_with_resources_ = 0;
  NodeColumn<Stamp> stamps_;
  NodeColumn<NodeRoom> rooms_;
  absl::flat_hash_map<Asks, std::shared_ptr<const PoolMix>> pools_;
};

}  // namespace muster::topology
