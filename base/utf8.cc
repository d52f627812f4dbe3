#include "base/utf8.h"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

namespace muster {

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
