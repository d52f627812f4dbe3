#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace muster {

// Reads a time such as "2027-01-31T18:00:00+01:00" as Unix seconds. Returns nothing if the text is malformed,
// or not of the years 0 to 9999.
std::optional<int64_t> ParseRfc3339(std::string_view text);

// Returns such as "2027-01-31T17:00:00Z".
std::string FormatRfc3339(int64_t unix_seconds);

// Returns a span in its two largest units, such as "45s", "12m", "3h20m" or "2d5h".
std::string RoughSpan(int64_t seconds);

}  // namespace muster
