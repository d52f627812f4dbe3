#pragma once

#include "framework/plugin/cycle_points.h"
#include "plugins/dra/needs.h"

namespace muster::dra {

// Whether another member of the pod's gang names this claim too.
bool SharedInGang(const Unit& unit, const Pod& pod, const Need& need);

// For a group whose members all share an unallocated claim. The first to be placed picks its devices, and
// their reach may be too small for the rest. So after the plain attempt, this offers the reach of each
// matching device that has room for the group.
Verdict OfferSharedReaches(const Devices& devices, const NeedsReader& reader, PlacementSearch& search);

}  // namespace muster::dra
