#pragma once

#include <string>

#include <absl/container/flat_hash_map.h>

#include "explain/places.h"
#include "proto/overview.pb.h"

namespace muster {
struct SchedulerView;
}

namespace muster::explain {

// The numbers in Overview.jobs, from 1, by the key of a unit or the UID of a lone pod.
using JobNumbers = absl::flat_hash_map<std::string, int32_t>;

// Sets the jobs of `overview`, and has `locator` learn their topology. Away from the leader, why and until
// when a job waits is read from its pods, so the view may lack all but one namespace.
JobNumbers ListJobs(const SchedulerView& view, const v1::OverviewRequest& request, NodeLocator& locator,
                    v1::Overview& overview);

}  // namespace muster::explain
