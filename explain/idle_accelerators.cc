#include "explain/idle_accelerators.h"

#include <algorithm>

namespace muster::explain {

IdleAccelerators& IdleAccelerators::operator+=(const IdleAccelerators& other) {
  idle += other.idle;
  reserved += other.reserved;
  stranded += other.stranded;
  return *this;
}

IdleAccelerators IdleOn(const ClusterState& cluster, const Accelerators& accelerators, NodeId node) {
  IdleAccelerators result{.idle = accelerators.On(node)};
  if (result.idle == 0) return result;
  for (const PodPtr& pod : cluster.pods(node)) {
    const int64_t taken = accelerators.TakenBy(pod->unreduced(), node);
    pod->promised ? result.reserved += taken : result.idle -= taken;
  }
  result.idle = std::max<int64_t>(result.idle, 0);
  result.reserved = std::min(result.reserved, result.idle);
  // Packing is not what keeps pods off a cordoned node.
  if (result.idle > result.reserved && accelerators.packer() != nullptr && !cluster.cordoned().Test(node))
    result.stranded = std::min(result.idle - result.reserved, accelerators.packer()->StrandedOn(node));
  return result;
}

}  // namespace muster::explain
