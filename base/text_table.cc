#include "base/text_table.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include "base/code_points.h"
#include "base/text.h"

namespace muster {
namespace {

bool IsControlCharacter(unsigned code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

// The result is valid UTF-8.
template <typename Replacement>
std::string ReplaceControls(std::string_view text, Replacement replacement) {
  const std::string valid = RepairedUtf8(text);
  std::string shown;
  shown.reserve(valid.size());
  for (rapidjson::MemoryStream stream(valid.data(), valid.size()); stream.Tell() < valid.size();) {
    const size_t start = stream.Tell();
    unsigned code = 0;
    rapidjson::UTF8<>::Decode(stream, &code);
    if (IsControlCharacter(code)) {
      shown += replacement(code);
    } else {
      shown.append(valid, start, stream.Tell() - start);
    }
  }
  return shown;
}

}  // namespace

std::string Printable(std::string_view text) {
  // Each event passes through here, and nearly all are plain ASCII.
  if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; }))
    return std::string(text);
  return ReplaceControls(text, [](unsigned /*code*/) { return '?'; });
}

std::string WithControlsEscaped(std::string_view text) {
  return ReplaceControls(text, [](unsigned code) {
    return code == '\n' ? "\n" : absl::StrCat("\\u", absl::Hex(code, absl::kZeroPad4));
  });
}

std::string AlignColumns(const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], CountCodePoints(Printable(row[i])));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = Printable(row[i]);
      line += cell;
      if (i + 1 < row.size()) line.append(widths[i] - CountCodePoints(cell) + 2, ' ');
    }
    absl::StripTrailingAsciiWhitespace(&line);
    text.append(line).push_back('\n');
  }
  return text;
}

}  // namespace muster
