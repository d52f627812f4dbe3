#pragma once

#include <string_view>

#include "proto/resource_type.h"

namespace muster::sim {

// A JSON merge patch: objects are merged, lists are replaced whole, and null removes. FromJson accepts
// `patch`.
void ApplyMergePatch(std::string_view patch, google::protobuf::Message& object);

}  // namespace muster::sim
