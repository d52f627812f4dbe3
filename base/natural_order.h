#pragma once

#include <string_view>

namespace muster {

// Orders numbers within names by their value: gpu-9 comes before gpu-10.
bool NaturalLess(std::string_view a, std::string_view b);

}  // namespace muster
