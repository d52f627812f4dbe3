#pragma once

#include <string>

#include "plugins/gang/groups/group_object.h"

namespace muster {

// The first limit that a group object is beyond; empty if there is none.
std::string OverLimit(const GroupSpec& spec);

}  // namespace muster
