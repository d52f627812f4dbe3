#pragma once

#include <string>

#include "proto/overview.pb.h"

namespace muster::explain {

// Returns one line for each job, below a heading.
std::string JobsAsText(const v1::Overview& overview);
std::string JobsAsJson(const v1::Overview& overview);

}  // namespace muster::explain
