#pragma once

#include <span>

#include "cel/tree.h"
#include "cel/value.h"
#include "cel/workspace.h"

namespace muster::cel {

// EvaluateTree() for the macros that visit a list or a map.
Value EvaluateLoop(const Node& node, std::span<Value> slots, Workspace& work);

}  // namespace muster::cel
