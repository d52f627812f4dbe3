#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace muster {

// Returns the Levenshtein distance, ignoring case.
size_t EditDistance(std::string_view from, std::string_view to);

// Returns `; did you mean "name"?` for the end of a message if one of `known` is close to `word`, and
// otherwise an empty string.
std::string DidYouMean(std::string_view word, const std::vector<std::string_view>& known);

}  // namespace muster
