#include "framework/model/taints.h"

#include <algorithm>

#include "framework/model/labels.h"

namespace muster {
namespace {

// Tolerations compare only canonical numbers: no plus sign, no leading zero.
std::optional<int64_t> CanonicalNumber(const Symbol& symbol) {
  const auto number = ParseInt64(symbol.text());
  return number && std::to_string(*number) == symbol.text() ? number : std::nullopt;
}

}  // namespace

bool Toleration::Tolerates(const Taint& taint) const {
  if (effect != TaintEffect::kAny && effect != taint.effect) return false;
  if (!key.empty() && key != taint.key) return false;
  switch (op) {
    case Op::kEqual:
      return value == taint.value;
    case Op::kExists:
      return true;
    case Op::kGt:
    case Op::kLt: {
      const auto bound = CanonicalNumber(value);
      const auto number = CanonicalNumber(taint.value);
      return bound && number && (op == Op::kGt ? *number > *bound : *number < *bound);
    }
    case Op::kUnknown:
      break;
  }
  return false;
}

bool Tolerated(const Taint& taint, std::span<const Toleration> tolerations) {
  return std::ranges::any_of(tolerations, [&](const Toleration& each) { return each.Tolerates(taint); });
}

bool AdmitsPod(std::span<const Taint> taints, std::span<const Toleration> tolerations) {
  return std::ranges::all_of(
      taints, [&](const Taint& taint) { return !taint.KeepsPodsOff() || Tolerated(taint, tolerations); });
}

}  // namespace muster
