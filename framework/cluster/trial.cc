#include "framework/cluster/trial.h"

namespace muster {

void Trial::AddPod(PodPtr pod, NodeId node) {
  const size_t position = cluster_.pods(node).size();
  cluster_.InsertPod(std::move(pod), node, position);
  undo_.push_back({node, position, nullptr});
}

void Trial::RemovePod(const Pod& pod, NodeId node) {
  const size_t position = cluster_.PositionOf(pod, node);
  undo_.push_back({node, position, cluster_.ErasePod(node, position)});
}

void Trial::RollBackTo(size_t checkpoint) {
  for (; undo_.size() > checkpoint; undo_.pop_back()) {
    Undo& last = undo_.back();
    if (last.removed) {
      cluster_.InsertPod(std::move(last.removed), last.node, last.position);
    } else {
      cluster_.ErasePod(last.node, last.position);
    }
  }
}

}  // namespace muster
