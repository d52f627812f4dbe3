#pragma once

#include <optional>
#include <span>
#include <vector>

#include "framework/plugin/cycle_points.h"
#include "framework/plugin/quota_check.h"
#include "plugins/reservation/ends/end_index.h"
#include "plugins/reservation/search/booking.h"

namespace muster::reservation {

// When a unit's minimum will be within its quota, and the pods that must have ended for that.
struct QuotaWait {
  std::optional<int64_t> until;  // Nothing stands for never.
  std::vector<std::pair<const EndIndex::Entry*, NodeId>> leavers;
  uint64_t steps = 0;
};

// Ends the pods and the bookings that use the quota, in turn. The pods for which `stays` never end. The trial
// is left as it was.
QuotaWait AwaitQuota(QuotaCheck& quota, const EndIndex& ends, std::span<const Booking* const> bookings,
                     int64_t now, absl::FunctionRef<bool(const Pod&)> stays, WhatIf& what_if);

}  // namespace muster::reservation
