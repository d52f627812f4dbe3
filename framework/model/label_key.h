#pragma once

#include <string_view>

namespace muster {

// Whether an object could have a label of this name: "rack" or "example.com/rack".
bool IsLabelKey(std::string_view text);

}  // namespace muster
