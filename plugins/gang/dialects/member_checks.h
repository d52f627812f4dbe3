#pragma once

#include "plugins/gang/dialects/dialect.h"

// The checks that a gang's members must pass before the gang is scheduled.
namespace muster::gang {

// Puts the essential members, such as a head, into the minimum of a gang that could otherwise start without
// them.
void RequireEssentials(Gang& gang);

// Returns kWait, naming the group that lacks members, unless there are enough to attempt the gang.
Verdict CheckQuorum(const Gang& gang);

// Reads a size of at least `least` from an annotation, on which all `pods` must agree.
Verdict ReadAnnotatedSize(const Symbol& annotation, std::span<const Pod* const> pods, int64_t& size,
                          int64_t least = 1);

}  // namespace muster::gang
