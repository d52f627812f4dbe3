#pragma once

#include <cstdint>

#include <absl/container/node_hash_map.h>
#include <absl/numeric/int128.h>

#include "framework/cluster/node_set.h"
#include "framework/model/pod.h"

namespace muster {

// A sum for each node. Pods that others bind can ask for anything, so it is kept exactly and read saturated.
class SumColumn {
 public:
  int64_t operator[](NodeId node) const { return saturated_[node]; }
  std::span<const int64_t, kLanes> BlockAt(NodeId first) const { return saturated_.BlockAt(first); }
  void Add(NodeId node, int64_t amount);
  void Grow(size_t slots);

 private:
  NodeColumn<int64_t> saturated_;
  NodeColumn<absl::int128> exact_;
};

struct ResourceColumn {
  int64_t Free(NodeId node) const { return allocatable[node] - requested[node]; }

  NodeColumn<int64_t> allocatable;
  SumColumn requested;
};

// What each node offers and what its pods take, by resource.
class ResourceColumns {
 public:
  // All zero for a resource that no node or placed pod names. Valid until the cluster next changes.
  const ResourceColumn& operator[](const Symbol& name) const;
  // See PodRequests.
  const SumColumn& scored_cpu() const { return scored_cpu_; }
  const SumColumn& scored_memory() const { return scored_memory_; }

  void Grow(size_t slots);
  // `sign` is 1 to add and -1 to take back.
  void CountAllocatable(NodeId node, const ResourceList& allocatable, int sign);
  void CountPod(NodeId node, const PodRequests& requests, int sign);

 private:
  struct Entry {
    ResourceColumn column;
    int64_t users = 0;
  };

  ResourceColumn& Use(const Symbol& name, int sign);

  absl::node_hash_map<Symbol, Entry> columns_;
  ResourceColumn zero_;
  SumColumn scored_cpu_;
  SumColumn scored_memory_;
};

}  // namespace muster
