#pragma once

#include <span>

#include "cmd/scheduler/subcommands/check/refusals.h"

namespace muster::check {

// Reports the marks and fields that another scheduler acts on and Muster does not read.
void CheckIgnored(const Takeover& takeover, const Submission& submission, std::span<const ReadUnit> units,
                  Findings& findings);

}  // namespace muster::check
