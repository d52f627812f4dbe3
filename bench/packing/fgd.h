#pragma once

#include "bench/packing/openb.h"

namespace muster::packing {

// A model of Fragmentation Gradient Descent (Weng et al., USENIX ATC 2023), which knows all arrivals in
// advance. Returns the thousandths of a GPU that it allocates.
int64_t AllocatedByFgd(std::span<const Machine> machines, const Tasks& arrivals, std::mt19937& random);

}  // namespace muster::packing
