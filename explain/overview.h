#pragma once

#include "explain/trial_runner.h"
#include "proto/overview.pb.h"

namespace muster::explain {

// Returns the cluster at a glance. A caller who is limited to one namespace must ask for that, and is told
// the names of only its own queues, and of the nodes that its jobs use or have reserved.
v1::Overview TakeOverview(const SchedulerView& view, const Caller& caller = {},
                          const v1::OverviewRequest& request = {});

// Adds the explanations of the first waiting jobs, for a page that has nobody to ask.
void ExplainFirstJobs(const SchedulerView& view, v1::Overview& overview);

}  // namespace muster::explain
