#include "framework/cluster/headroom.h"

#include <algorithm>

namespace muster {

Headroom::Column& Headroom::Of(const Symbol& resource, int32_t priority) {
  std::unique_ptr<Column>& column = columns_[{resource, priority}];
  if (!column) column = std::make_unique<Column>(cluster_, queue_of_, resource, priority);
  column->cells_.Grow(cluster_.slots());
  if (std::exchange(column->queues_version_, queues_version_) != queues_version_) column->queued_ = {};
  return *column;
}

void Headroom::FollowQueues(uint64_t version, QueueOf queue_of) {
  queues_version_ = version;
  queue_of_ = std::move(queue_of);
}

int64_t Headroom::Column::On(NodeId node, const Symbol* only_queue) {
  Cell& cell = cells_[node];
  if (cell.version != cluster_.version(node)) {
    cell = {cluster_.version(node), AmountOf(cluster_.node(node).allocatable, resource_)};
    for (const PodPtr& pod : cluster_.pods(node)) {
      if (!pod->promised && pod->spec.priority >= priority_)
        cell.amount = std::max<int64_t>(cell.amount - TakenOf(*pod, resource_), 0);
    }
  }
  if (only_queue == nullptr || cell.amount == 0) return cell.amount;
  return std::max<int64_t>(cell.amount - OfOtherQueues(node, *only_queue), 0);
}

int64_t Headroom::Column::OfOtherQueues(NodeId node, const Symbol& queue) {
  queued_.Grow(cluster_.slots());
  QueuedCell& cell = queued_[node];
  if (std::exchange(cell.version, cluster_.version(node)) != cluster_.version(node)) {
    cell.parts.clear();
    for (const PodPtr& pod : cluster_.pods(node)) {
      const bool stays_anyway = pod->spec.priority >= priority_;
      const int64_t amount = pod->promised || pod->terminating || stays_anyway ? 0 : TakenOf(*pod, resource_);
      if (Symbol own = amount > 0 ? queue_of_(*pod) : Symbol(); !own.empty())
        cell.parts.emplace_back(std::move(own), amount);
    }
  }
  int64_t sum = 0;
  for (const auto& [own, amount] : cell.parts) sum = std::min(sum + (own == queue ? 0 : amount), kMaxAmount);
  return sum;
}

const NodeSet& Headroom::Column::Open() {
  const std::optional<Journal::Position> seen = std::exchange(open_as_of_, cluster_.journal().position());
  if (std::exchange(open_version_, cluster_.version()) == cluster_.version()) return open_;
  const auto has_some = [&](NodeId node) { return cluster_.nodes().Test(node) && On(node) > 0; };
  if (const auto changes = seen ? cluster_.journal().Since(*seen, cluster_.slots()) : std::nullopt) {
    open_.Subtract(changes->any);
    open_.Unite(changes->any.Where(has_some));
  } else {
    open_ = NodeSet(cluster_.nodes()).Where(has_some);
  }
  return open_;
}

}  // namespace muster
