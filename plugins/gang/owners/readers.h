#pragma once

#include <memory>

#include "plugins/gang/owners/pod_admission.h"
#include "plugins/gang/owners/run.h"
#include "plugins/gang/owners/stateful_sets.h"

namespace muster::gang {

// The readers that offer nothing but OwnerReader. Each starts a watch, so call them only while the plugin is
// constructed. Their arguments must outlive them.
std::unique_ptr<OwnerReader> ReadDeployments(OwnerIndex& index);
std::unique_ptr<OwnerReader> ReadLeaderWorkerSets(OwnerIndex& index, const PodAdmission& admission,
                                                  const StatefulSets& stateful_sets);
std::unique_ptr<OwnerReader> ReadMpiJobs(OwnerIndex& index, const PodAdmission& admission);
std::unique_ptr<OwnerReader> ReadSparkApplications(OwnerIndex& index, const PodAdmission& admission);
std::unique_ptr<OwnerReader> ReadVolcanoJobs(OwnerIndex& index, const PodAdmission& admission);

}  // namespace muster::gang
