#pragma once

#include <array>
#include <cstdint>

#include "base/document.h"

namespace muster {

// The score, 0 to 100, for each percentage of utilization.
using UtilizationShape = std::array<int64_t, 101>;

// Reads a list of {utilization, score} points, which are joined by straight lines.
UtilizationShape ReadUtilizationShape(const Field& field);

}  // namespace muster
