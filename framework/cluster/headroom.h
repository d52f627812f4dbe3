#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "framework/cluster/cluster_state.h"

namespace muster {

// How much of a resource each node would have free without its promised pods, and without those below a
// priority. Only the nodes that have changed are counted again.
class Headroom {
 public:
  using QueueOf = std::function<Symbol(const Pod&)>;

  class Column {
   public:
    Column(const ClusterState& cluster, const QueueOf& queue_of, Symbol resource, int32_t priority)
        : cluster_(cluster), queue_of_(queue_of), resource_(std::move(resource)), priority_(priority) {}

    // If `only_queue` is given, the pods of all other queues stay.
    int64_t On(NodeId node, const Symbol* only_queue = nullptr);
    // Returns the nodes that would have some.
    const NodeSet& Open();

   private:
    friend class Headroom;

    struct Cell {
      uint64_t version = 0;
      int64_t amount = 0;
    };

    // What the pods below the priority take, for those that are in a queue.
    struct QueuedCell {
      uint64_t version = 0;
      std::vector<std::pair<Symbol, int64_t>> parts;
    };

    int64_t OfOtherQueues(NodeId node, const Symbol& queue);

    const ClusterState& cluster_;
    const QueueOf& queue_of_;
    Symbol resource_;
    int32_t priority_;
    NodeColumn<Cell> cells_;
    NodeColumn<QueuedCell> queued_;
    NodeSet open_;
    uint64_t open_version_ = 0;
    std::optional<Journal::Position> open_as_of_;
    uint64_t queues_version_ = 0;
  };

  explicit Headroom(const ClusterState& cluster) : cluster_(cluster) {}

  // The columns of all the resources of one pod are valid together.
  Column& Of(const Symbol& resource, int32_t priority);
  // Call this before asking for one queue. The answers of `queue_of` hold while `version` is the same.
  void FollowQueues(uint64_t version, QueueOf queue_of);

 private:
  static constexpr size_t kMaxColumns = 128;

  const ClusterState& cluster_;
  QueueOf queue_of_;
  uint64_t queues_version_ = 0;
  LruMap<std::pair<Symbol, int32_t>, std::unique_ptr<Column>> columns_{kMaxColumns};
};

// Returns how much of the resource the pod takes from its node.
inline int64_t TakenOf(const Pod& pod, const Symbol& resource) {
  return resource == PodsResource() ? 1 : AmountOf(pod.spec.requests.amounts, resource);
}

}  // namespace muster
