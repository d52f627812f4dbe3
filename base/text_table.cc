#include "base/text_table.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "base/utf8.h"

namespace muster {

std::string Printable(std::string_view text) {
  std::string shown = RepairedUtf8(text);
  for (size_t i = 0; i < shown.size(); ++i) {
    // U+0080 to U+009F are control characters too.
    const bool is_wide_control = shown[i] == '\xC2' && static_cast<unsigned char>(shown[i + 1]) < 0xA0;
    if (is_wide_control || absl::ascii_iscntrl(shown[i])) shown.replace(i, is_wide_control ? 2 : 1, "?");
  }
  return shown;
}

std::string AlignColumns(const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Printable(row[i]).size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = Printable(row[i]);
      line += cell;
      if (i + 1 < row.size()) line.append(widths[i] - cell.size() + 2, ' ');
    }
    absl::StripTrailingAsciiWhitespace(&line);
    text.append(line).push_back('\n');
  }
  return text;
}

}  // namespace muster
