#pragma once

#include <span>
#include <string>

#include "explain/job_list.h"

namespace muster::explain {

// Returns one line for each job, below a heading. `now` is in Unix seconds.
std::string JobsAsText(std::span<const ListedJob> jobs, bool with_namespaces, int64_t now);
std::string JobsAsJson(std::span<const ListedJob> jobs);

}  // namespace muster::explain
