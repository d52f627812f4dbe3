#pragma once

#include <span>

#include "framework/holds/hold_ledger.h"
#include "framework/plugin/cycle_points.h"
#include "framework/victims/evictor.h"

namespace muster {

// Describes a preemption for the Evictor: what the victims are told, and that it stands only while the
// preemptor's pods among `nominations` keep theirs. `holds` must outlive the eviction.
Evictor::Cause PreemptionCause(const Unit& preemptor, std::span<const Nomination> nominations, bool reclaims,
                               const HoldLedger& holds);

}  // namespace muster
