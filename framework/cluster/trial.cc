#include "framework/cluster/trial.h"

namespace muster {

Trial::~Trial() {
  RollBackTo(0);
  std::erase(cluster_.trials_, this);
}

void Trial::AddPod(PodPtr pod, NodeId node) {
  const size_t position = cluster_.pods(node).size();
  undo_.push_back({node, position, cluster_.version(node), cluster_.version(), nullptr});
  cluster_.InsertPod(std::move(pod), node, position);
}

void Trial::RemovePod(const Pod& pod, NodeId node) {
  const size_t position = cluster_.PositionOf(pod, node);
  undo_.push_back(
      {node, position, cluster_.version(node), cluster_.version(), cluster_.ErasePod(node, position)});
}

void Trial::RollBackTo(size_t checkpoint) {
  for (; undo_.size() > checkpoint; undo_.pop_back()) {
    Undo& last = undo_.back();
    if (last.removed) {
      cluster_.InsertPod(std::move(last.removed), last.node, last.position);
    } else {
      cluster_.ErasePod(last.node, last.position);
    }
    cluster_.versions_[last.node] = last.node_version;
    cluster_.version_ = last.version;
  }
}

}  // namespace muster
