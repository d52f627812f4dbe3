#pragma once

#include <optional>

#include "plugins/consolidation/search/node_by_node.h"

namespace muster::consolidation {

// Looks through the sets of a few dozen movers, the smallest first, for one with fewer pods than `best`. It
// also finds moves in which one pod makes room for another. `bounds` is sorted. Leaves the trial as it was.
std::optional<Proposal> SearchSubsets(Relocation& relocation, const Slots& slots, const Bounds& bounds,
                                      std::optional<Proposal> best);

}  // namespace muster::consolidation
