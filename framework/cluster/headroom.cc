#include "framework/cluster/headroom.h"

#include <algorithm>

namespace muster {

Headroom::Column& Headroom::Of(const Symbol& resource, int32_t priority) {
  std::unique_ptr<Column>& column = columns_[{resource, priority}];
  if (!column) column = std::make_unique<Column>(cluster_, resource, priority);
  column->cells_.Grow(cluster_.slots());
  return *column;
}

int64_t Headroom::Column::On(NodeId node) {
  Cell& cell = cells_[node];
  if (cell.version == cluster_.version(node)) return cell.amount;
  cell = {cluster_.version(node), AmountOf(cluster_.node(node).allocatable, resource_)};
  for (const PodPtr& pod : cluster_.pods(node)) {
    if (!pod->promised && pod->spec.priority >= priority_)
      cell.amount = std::max<int64_t>(cell.amount - TakenOf(*pod, resource_), 0);
  }
  return cell.amount;
}

const NodeSet& Headroom::Column::Open() {
  if (std::exchange(open_version_, cluster_.version()) != cluster_.version())
    open_ = NodeSet(cluster_.nodes()).Where([&](NodeId node) { return On(node) > 0; });
  return open_;
}

}  // namespace muster
