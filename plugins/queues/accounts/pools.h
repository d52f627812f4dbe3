#pragma once

#include <map>
#include <vector>

#include "framework/cluster/cluster_state.h"
#include "plugins/queues/definitions/spec.h"

namespace muster::queues {

// Which pools each node is in. Nodes that are in the same pools are a class, and are alike to every quota.
class NodePools {
 public:
  explicit NodePools(const std::vector<Pool>& pools) : pools_(pools) {}

  // `node` is null once it is deleted. Returns whether its pools have changed.
  bool SetNode(NodeId id, const Node* node);

  PoolMask Of(NodeId id) const { return IndexOf(id) < masks_.size() ? masks_[id] : 0; }
  // Returns the classes that have a node, in rising order. There is always at least one.
  std::vector<PoolMask> Classes() const;
  // Returns the pools that a nodeSelector does not rule out.
  PoolMask Allowed(const Labels& selector) const;
  // Returns the pools that every node with these labels is in.
  PoolMask Required(const Labels& labels) const;

 private:
  const std::vector<Pool>& pools_;
  NodeColumn<PoolMask> masks_;
  NodeBitset counted_;
  std::map<PoolMask, int64_t> nodes_by_class_;
};

}  // namespace muster::queues
