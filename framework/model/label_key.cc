#include "framework/model/label_key.h"

#include <algorithm>

#include <absl/strings/ascii.h>

namespace muster {
namespace {

// Letters and digits, with `inner` allowed between them.
bool IsKeyPart(std::string_view text, size_t longest, std::string_view inner) {
  const auto is_plain = [](char c) { return absl::ascii_isalnum(static_cast<unsigned char>(c)); };
  return !text.empty() && text.size() <= longest && is_plain(text.front()) && is_plain(text.back()) &&
         std::ranges::all_of(text,
                             [&](char c) { return is_plain(c) || inner.find(c) != std::string_view::npos; });
}

}  // namespace

bool IsLabelKey(std::string_view text) {
  if (const size_t slash = text.find('/'); slash != std::string_view::npos) {
    if (!IsKeyPart(text.substr(0, slash), 253, "-.")) return false;
    text.remove_prefix(slash + 1);
  }
  return IsKeyPart(text, 63, "-._");
}

}  // namespace muster
