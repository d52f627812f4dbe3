#pragma once

#include <optional>
#include <vector>

#include "framework/queue/offer_check.h"

namespace muster {

// The nodes that have changed or lost a pod, and that some waiting unit has yet to be offered.
class OfferLog {
 public:
  using Position = uint64_t;

  explicit OfferLog(const ClusterState& cluster) : cluster_(cluster) {}

  Position end() const { return dropped_ + nodes_.size(); }

  void Add(NodeId node, bool is_remade) {
    // A reader that is so far behind is offered the whole cluster.
    if (nodes_.size() >= 4 * cluster_.slots()) Clear();
    nodes_.push_back(node);
    if (is_remade) after_remade_node_ = end();
  }

  void Clear() {
    dropped_ = end();
    nodes_.clear();
  }

  // The result is valid until the next call.
  const OfferCheck::Offer& Since(Position seen) {
    if (const auto wanted = std::tuple(seen, end(), cluster_.version());
        std::exchange(made_for_, wanted) != wanted) {
      offer_ = {
          seen < dropped_ ? NodeSet(cluster_.nodes()) : NodeSet(std::span(nodes_).subspan(seen - dropped_)),
          seen < after_remade_node_};
      offer_.nodes.Intersect(cluster_.nodes());
    }
    return offer_;
  }

 private:
  const ClusterState& cluster_;
  std::vector<NodeId> nodes_;
  Position dropped_ = 0;
  Position after_remade_node_ = 0;
  // Most readers are equally far behind, so the last answer is kept.
  std::tuple<Position, Position, uint64_t> made_for_;
  OfferCheck::Offer offer_;
};

}  // namespace muster
