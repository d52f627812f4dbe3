#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

// These measure text in code points, and never read outside it, even if it is not UTF-8.
namespace muster {

inline bool StartsCodePoint(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

inline size_t CountCodePoints(std::string_view text) { return std::ranges::count_if(text, StartsCodePoint); }

// The first `count` code points, or all if there are fewer.
inline std::string_view FirstCodePoints(std::string_view text, size_t count) {
  size_t end = 0;
  for (; count > 0 && end < text.size(); --count) {
    ++end;
    while (end < text.size() && !StartsCodePoint(text[end])) ++end;
  }
  return text.substr(0, end);
}

}  // namespace muster
