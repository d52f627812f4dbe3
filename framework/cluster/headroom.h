#pragma once

#include <memory>
#include <utility>

#include "framework/cluster/cluster_state.h"

namespace muster {

// How much of a resource each node would have free without its promised pods, and without those below a
// priority. Only the nodes that have changed are counted again.
class Headroom {
 public:
  class Column {
   public:
    Column(const ClusterState& cluster, Symbol resource, int32_t priority)
        : cluster_(cluster), resource_(std::move(resource)), priority_(priority) {}

    int64_t On(NodeId node);
    // Returns the nodes that would have some.
    const NodeSet& Open();

   private:
    friend class Headroom;

    struct Cell {
      uint64_t version = 0;
      int64_t amount = 0;
    };

    const ClusterState& cluster_;
    Symbol resource_;
    int32_t priority_;
    NodeColumn<Cell> cells_;
    NodeSet open_;
    uint64_t open_version_ = 0;
  };

  explicit Headroom(const ClusterState& cluster) : cluster_(cluster) {}

  // The columns of all the resources of one pod are valid together.
  Column& Of(const Symbol& resource, int32_t priority);

 private:
  static constexpr size_t kMaxColumns = 128;

  const ClusterState& cluster_;
  LruMap<std::pair<Symbol, int32_t>, std::unique_ptr<Column>> columns_{kMaxColumns};
};

// Returns how much of the resource the pod takes from its node.
inline int64_t TakenOf(const Pod& pod, const Symbol& resource) {
  return resource == PodsResource() ? 1 : AmountOf(pod.spec.requests.amounts, resource);
}

}  // namespace muster
