#pragma once

#include "plugins/reservation/backlog.h"

namespace muster::reservation {

// Returns whether the target has blockers, and all have backfilled and overstayed.
bool AwaitsOnlyOverstays(const Target& target);

// Evicts those blockers for the unit, unless its last victims are still leaving, each with the members that
// need it. If one of those has not backfilled too, or outranks the unit, it evicts none, pardons that one's
// job, and returns false.
bool EvictOverstays(Waiter& waiter, const Target& target, TimeLimits& limits, Evictor& evictor,
                    PluginHost& host);

}  // namespace muster::reservation
