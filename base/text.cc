#include "base/text.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include "base/code_points.h"

namespace muster {

std::string Quoted(std::string_view text) {
  return Cat("\"", absl::Utf8SafeCHexEscape(RepairedUtf8(Truncated(text, 320))), "\"");
}

std::string Truncated(std::string_view text, size_t limit) {
  constexpr std::string_view kEllipsis = " ...";
  if (text.size() <= limit) return std::string(text);
  size_t end = limit > kEllipsis.size() ? limit - kEllipsis.size() : 0;
  while (end > 0 && !StartsCodePoint(text[end])) --end;
  return Cat(text.substr(0, end), kEllipsis);
}

std::string Counted(int64_t count, std::string_view noun) {
  return Cat(count, " ", noun, count == 1 ? "" : "s");
}

std::map<std::string, std::string> FieldsOf(std::string_view text) {
  std::map<std::string, std::string> fields;
  for (const absl::string_view field : absl::StrSplit(ToAbsl(text), ' '))
    fields.insert(std::pair<std::string, std::string>(absl::StrSplit(field, absl::MaxSplits('=', 1))));
  return fields;
}

std::string JsonString(std::string_view text) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer> writer(buffer);
  writer.String(text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size()));
  return {buffer.GetString(), buffer.GetSize()};
}

std::string RepairedUtf8(std::string_view text) {
  std::string repaired;
  repaired.reserve(text.size());
  while (!text.empty()) {
    rapidjson::MemoryStream stream(text.data(), text.size());
    unsigned code_point = 0;
    const bool valid = rapidjson::UTF8<>::Decode(stream, &code_point);
    const size_t length = valid ? stream.Tell() : 1;
    repaired.append(valid ? text.substr(0, length) : "\uFFFD");
    text.remove_prefix(length);
  }
  return repaired;
}

}  // namespace muster
