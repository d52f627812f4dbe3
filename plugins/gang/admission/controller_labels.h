#pragma once

#include <string>

#include "framework/model/labels.h"
#include "plugins/gang/owners/kueue_workloads.h"

namespace muster::gang {

// Returns the labels that Kueue and the job's controller will add to every pod of the set. Its template lacks
// them, yet the pods' rules of affinity and spread usually select by them.
Labels ControllerLabelsOf(const KueueWorkload& workload, const std::string& set);

}  // namespace muster::gang
