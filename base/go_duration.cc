#include "base/go_duration.h"

#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include "base/text.h"

namespace muster {

std::optional<Duration> ParseGoDuration(std::string_view text) {
  // Abseil's grammar is Go's, less the two ways to write "micro" and plus an infinity.
  const std::string ascii = absl::StrReplaceAll(ToAbsl(text), {{"\u00B5s", "us"}, {"\u03BCs", "us"}});
  absl::Duration parsed;
  if (!absl::ParseDuration(ascii, &parsed) || absl::AbsDuration(parsed) > absl::FromChrono(Duration::max())) {
    return std::nullopt;
  }
  return absl::ToChronoNanoseconds(parsed);
}

std::string FormatGoDuration(Duration duration) {
  return duration == Duration::zero() ? "0s" : absl::FormatDuration(absl::FromChrono(duration));
}

}  // namespace muster
