#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string>

#include "cel/value.h"
#include "cel/workspace.h"

namespace muster::cel {

// The == operator. Nothing if a quantity, semver, IP or CIDR on the left meets another type.
std::optional<bool> Equal(Workspace& work, Value a, Value b);
inline bool Same(Workspace& work, Value a, Value b) { return Equal(work, a, b).value_or(false); }
bool ListContains(Workspace& work, std::span<const Value> list, Value wanted);

// The < operator and its kin. Unordered for a NaN, and for types that have no order between them.
std::partial_ordering Order(Value a, Value b);
// The error for two values that Order() finds unordered.
Value CannotOrder(Workspace& work, Value a, Value b);

// The order of a map's entries: bools, then numbers, then strings.
bool KeyBefore(Value a, Value b);

// A map of `entries`, which it sorts in place and points to. An error for a repeated key or one of a wrong
// type.
Value MakeMap(Workspace& work, std::span<Entry> entries);

// Null if the map has no such key.
const Value* FindInMap(Workspace& work, Value map, Value key);

// A key or index as a message shows it.
std::string DescribeKey(Value key);

}  // namespace muster::cel
