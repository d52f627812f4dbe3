#include "base/unix_time.h"

#include <algorithm>

#include <absl/time/time.h>

#include "base/text.h"

namespace muster {

std::optional<int64_t> ParseRfc3339(std::string_view text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, ToAbsl(text), &time, nullptr)) return std::nullopt;
  const absl::civil_year_t year = absl::ToCivilYear(time, absl::UTCTimeZone()).year();
  return year >= 0 && year <= 9999 ? std::optional(absl::ToUnixSeconds(time)) : std::nullopt;
}

std::string FormatRfc3339(int64_t unix_seconds) {
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%SZ", absl::FromUnixSeconds(unix_seconds), absl::UTCTimeZone());
}

std::string RoughSpan(int64_t seconds) {
  seconds = std::max<int64_t>(seconds, 0);
  const auto both = [](int64_t large, std::string_view unit, int64_t small, std::string_view small_unit) {
    return small == 0 ? Cat(large, unit) : Cat(large, unit, small, small_unit);
  };
  if (seconds < 60) return Cat(seconds, "s");
  if (seconds < 3600) return both(seconds / 60, "m", seconds < 600 ? seconds % 60 : 0, "s");
  if (seconds < 86400) return both(seconds / 3600, "h", seconds / 60 % 60, "m");
  return both(seconds / 86400, "d", seconds / 3600 % 24, "h");
}

}  // namespace muster
