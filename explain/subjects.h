#pragma once

#include <absl/status/statusor.h>

#include "explain/unit_copy.h"

namespace muster::explain {

// Returns the unit that the request means. Adds to `response` what is known of it only by that name: the
// owner's other units, and the members that are on nodes that are down.
absl::StatusOr<UnitCopy> FindSubject(const SchedulerView& view, const v1::ExplainRequest& request,
                                     v1::ExplainResponse& response);

}  // namespace muster::explain
