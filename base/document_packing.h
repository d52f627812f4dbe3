#pragma once

#include "base/document_tree.h"

// A tree takes some twenty times the memory of its text. A packed value takes about as much as the text, so
// that a file of many objects needs the tree of only one at a time.
namespace muster::document {

// `value` is a map, and contains no packed one.
ValuePtr Pack(const Value& value);

// The tree that was packed, with aliases expanded. Any other value is returned as it is.
ValuePtr Unpack(const ValuePtr& value);

}  // namespace muster::document
