#pragma once

#include <optional>

#include "plugins/consolidation/search/slots.h"

namespace muster::consolidation {

// For each suitable node on which moves could open a slot, Slots::BoundOn.
using Bounds = std::vector<std::pair<Cost, NodeId>>;

// Opens slots one node at a time, always where that costs the least for each slot and the movers find room
// that is free now. A job that needs one domain is tried in those that look the cheapest. `bounds` is sorted.
// Leaves the trial as it was.
std::optional<Proposal> SearchNodeByNode(Relocation& relocation, const Slots& slots, const Bounds& bounds);

}  // namespace muster::consolidation
