#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace muster {

// `; did you mean "name"?` if one of `known` is close to `word`, else empty. For the end of a message.
std::string DidYouMean(std::string_view word, const std::vector<std::string_view>& known);

}  // namespace muster
