#include "cmd/scheduler/subcommands/simulate/wording.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <unistd.h>

#include "base/text.h"

namespace muster::wording {

// NOLINTBEGIN(modernize-use-std-format): g++ 12 has no std::format.
std::string Clock(Duration span) {
  const int64_t seconds = std::chrono::round<std::chrono::seconds>(span).count();
  return absl::StrFormat("%s%02d:%02d:%02d", seconds >= 86400 ? Cat(seconds / 86400, "-") : "",
                         seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
}

std::string Fixed(double number, int decimals) { return absl::StrFormat("%.*f", decimals, number); }

std::string Seconds(Duration span) {
  return absl::StrFormat(
      "%.15g", static_cast<double>(std::chrono::round<std::chrono::milliseconds>(span).count()) / 1000);
}
// NOLINTEND(modernize-use-std-format)

std::string JsonLines(const std::vector<std::string>& items) {
  return items.empty() ? "[]" : Cat("[\n    ", absl::StrJoin(items, ",\n    "), "\n  ]");
}

std::string JsonStrings(const std::vector<std::string>& texts) {
  const auto quote = [](std::string* out, const std::string& text) { *out += JsonString(text); };
  return Cat("[", absl::StrJoin(texts, ", ", quote), "]");
}

size_t RowsToShow(size_t rows) {
  constexpr size_t kMaxOnTerminal = 200;
  constexpr size_t kScreenful = 20;
  return rows > kMaxOnTerminal && isatty(STDOUT_FILENO) == 1 ? kScreenful : rows;
}

std::string RowsLeftOff(size_t shown, size_t rows, const std::string& which) {
  if (shown == rows) return "";
  return Cat("These are the ", shown, " of ", rows, " ", which,
             ". Send the output to a file or a pipe for all.\n");
}

}  // namespace muster::wording
