#include "base/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace muster {

size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t cost = absl::ascii_tolower(letter) == absl::ascii_tolower(to[i - 1]) ? 0 : 1;
      diagonal = std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + cost}));
    }
  }
  return row.back();
}

std::string DidYouMean(std::string_view word, const std::vector<std::string_view>& known) {
  constexpr size_t kMaxWordBytes = 100;
  if (word.size() > kMaxWordBytes) return "";
  std::string_view nearest;
  size_t least = ((word.size() + 1) / 3) + 2;
  for (const std::string_view candidate : known) {
    const size_t distance = EditDistance(word, candidate);
    if (distance < least && distance < std::max(word.size(), candidate.size())) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest.empty() ? "" : Cat("; did you mean ", Quoted(nearest), "?");
}

}  // namespace muster
