#pragma once

#include <string>
#include <vector>

#include "plugins/gang/owners/kueue_workloads.h"

// Kueue does not name the Workload on every pod, so the two are matched by links: a shared name or owner.
namespace muster::gang {

// Kueue marks the pods that it gates, and the pod templates of the jobs that it lets run.
bool HasKueueMarks(const Pod& pod);
// The pod must have Kueue's marks.
std::vector<std::string> KueueLinksOf(const Pod& pod);
std::vector<std::string> KueueLinksOf(const KueueWorkload& workload);

}  // namespace muster::gang
