#pragma once

#include "base/text.h"
#include "plugins/gang/dialects/dialect.h"
#include "plugins/gang/dialects/well_known_keys.h"

namespace muster::gang {

// A Job of a JobSet that takes a whole domain. Its first pod decides which, so even without a gang it must go
// where all the others fit.
class ExclusiveJobDialect final : public Dialect {
 public:
  std::string KeyOf(const Pod& pod) const override {
    if (!pod.controller || ExclusiveLevelOf(pod).empty()) return "";
    return Cat("exclusive/", pod.ns.text(), "/", pod.controller->uid.text());
  }
  Strength StrengthOf(const Pod& /*pod*/) const override { return Strength::kGrouping; }
  Verdict ReadPromise(const ParsedGang& /*parsed*/, std::span<const Pod* const> pods,
                      Promise& promise) const override {
    const Pod& pod = *pods.front();
    promise = {
        .title = Cat("gang ", pod.ns.text(), "/", pod.controller ? pod.controller->name.text() : pod.name),
        .size = 1,
        .of_all_wanted = true,
        .closed = true};
    return Verdict::Success();
  }
};

}  // namespace muster::gang
