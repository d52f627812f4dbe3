#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>

#include <absl/strings/str_cat.h>

namespace muster {

// Debian builds Abseil with a string_view of its own, which does not convert to or from the standard one.
inline absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view FromAbsl(absl::string_view text) { return {text.data(), text.size()}; }

// absl::StrCat that also takes std::string_view.
template <typename... Parts>
std::string Cat(const Parts&... parts) {
  const auto adapt = []<typename Part>(const Part& part) -> decltype(auto) {
    if constexpr (std::is_same_v<Part, std::string_view>) {
      return ToAbsl(part);
    } else {
      return (part);
    }
  };
  return absl::StrCat(adapt(parts)...);
}

// Returns `text` in double quotes, escaped and shortened, for showing a user's value inside a message.
std::string Quoted(std::string_view text);

// Returns at most `limit` bytes of `text`, cut between UTF-8 characters and ending in " ..." when cut.
std::string Truncated(std::string_view text, size_t limit);

// Returns a count with its noun, as in "1 pod" or "2 pods".
std::string Counted(int64_t count, std::string_view noun);

// Splits text such as "v=1 kind=bound" into its keys and values.
std::map<std::string, std::string> FieldsOf(std::string_view text);

// Returns `text` as a JSON string, quotes included.
std::string JsonString(std::string_view text);

// Returns `text` with U+FFFD in place of each byte that belongs to no UTF-8 character.
std::string RepairedUtf8(std::string_view text);

inline bool IsUtf8(std::string_view text) { return RepairedUtf8(text) == text; }

}  // namespace muster
