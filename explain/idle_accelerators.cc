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
  const std::optional<Packer::Unused> unused =
      accelerators.packer() != nullptr ? accelerators.packer()->UnusedOn(node) : std::nullopt;
  if (!unused) return result;
  // Pods' parts of a device need not add up to it, and a promise of one MIG profile takes none of another.
  const int64_t free = std::min(unused->free, result.idle);
  result.reserved = std::min(result.reserved, result.idle - free);
  result.idle = free + result.reserved;
  // Packing is not what keeps pods off a cordoned node.
  if (!cluster.cordoned().Test(node)) result.stranded = std::min(free, unused->stranded);
  return result;
}

}  // namespace muster::explain
