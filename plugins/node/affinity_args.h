#pragma once

#include "base/document.h"
#include "framework/model/affinity.h"

namespace muster {

// Reads a node affinity from a profile file. The API server has not seen it, so all of it is checked here.
NodeAffinityRules ReadNodeAffinity(const Field& field);

}  // namespace muster
