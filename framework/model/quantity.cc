#include "framework/model/quantity.h"

#include <algorithm>
#include <cstdint>
#include <limits>

#include "base/quantity_text.h"

namespace muster {

std::optional<Thousandths> ParseQuantity(std::string_view text) {
  const std::optional<QuantityText> quantity = ReadQuantityText(text);
  if (!quantity) return std::nullopt;
  const bool negative = quantity->billionths < 0;
  const absl::int128 billionths = negative ? -quantity->billionths : quantity->billionths;
  const Thousandths limit = Thousandths(std::numeric_limits<int64_t>::max()) * 1000;
  const Thousandths value = std::min((billionths + 999'999) / 1'000'000, limit);
  return negative ? -value : value;
}

}  // namespace muster
