#pragma once

#include <cstdint>
#include <span>

#include "cel/library/function.h"
#include "cel/value.h"

namespace muster::cel {

// The comments name each operation's operands.
enum class Operation : uint8_t {
  kConstant,
  kVariable,
  kCall,           // The receiver, if any, then the arguments.
  kAnd,            // Two or more.
  kOr,             // Two or more.
  kConditional,    // Condition, then, else.
  kIndex,          // Container, key.
  kField,          // Container, name. Unlike kIndex, has() takes it.
  kOptionalIndex,  // Container, key.
  kHas,            // Container, name.
  kList,           // Elements.
  kMap,            // Keys and values in turn.
  kIfPresent,      // An optional. Stands for a list's element or a map's value that has a ? before it.
  kOrOptional,     // Optional, alternative.
  kOrValue,        // Optional, alternative.
  // These set the variable `slot` for all their operands but the first.
  kBind,        // Value, body.
  kOptMap,      // Optional, body.
  kOptFlatMap,  // Optional, body.
  // Loops: a list or map, perhaps a filter, and a body.
  kAll,
  kExists,
  kExistsOne,
  kFilter,
  kTransformList,
  kTransformMap,
  kTransformMapEntry,
  kSortBy,
};

// A node of a compiled expression. Names are resolved, and the Program's arena owns all that it points to.
struct Node {
  Operation operation = Operation::kConstant;
  bool two_variables = false;  // A loop sets `slot` to the index or key, and the next one to the value.
  int height = 1;
  size_t slot = 0;
  Value constant;
  std::span<const Node* const> operands;
  std::span<const Overload> overloads;
};

}  // namespace muster::cel
