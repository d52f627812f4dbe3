#pragma once

#include <deque>

#include "plugins/gang/owners/owner_watch.h"

namespace muster::gang {

// Watches the jobs of Kubeflow and KubeRay for their marks alone, which those operators do not pass on to the
// pods. A RayService needs no watch, since KubeRay copies its marks to each of its RayClusters.
class OperatorJobs {
 public:
  explicit OperatorJobs(OwnerIndex& index);

 private:
  std::deque<OwnerWatch<OwnerObject>> watches_;
};

}  // namespace muster::gang
