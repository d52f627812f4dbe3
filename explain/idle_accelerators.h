#pragma once

#include "framework/plugin/accelerators.h"

namespace muster::explain {

// A node's accelerators that no pod has, in thousandths. `reserved` and `stranded` are separate parts of
// `idle`.
struct IdleAccelerators {
  IdleAccelerators& operator+=(const IdleAccelerators& other);

  int64_t idle = 0;
  int64_t reserved = 0;  // Held for a pod that waits.
  int64_t stranded = 0;  // Of no use to the cluster's usual pods; see Packer::UnusedOn.
};

IdleAccelerators IdleOn(const ClusterState& cluster, const Accelerators& accelerators, NodeId node);

}  // namespace muster::explain
