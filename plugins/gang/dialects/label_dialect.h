#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "plugins/gang/dialects/dialect.h"
#include "plugins/gang/dialects/well_known_keys.h"

namespace muster::gang {

// Muster's own dialect: label muster.sched/gang with annotation muster.sched/min-count, or the annotation
// alone on the pods of one owner. Volcano's and KAI's annotations for the size count like Muster's.
class LabelDialect final : public Dialect {
 public:
  // Returns the owner whose pods a size without a name applies to.
  using SizedOwnerOf = std::function<std::optional<OwnerRef>(const Pod&)>;

  explicit LabelDialect(SizedOwnerOf sized_owner_of) : sized_owner_of_(std::move(sized_owner_of)) {}

  std::string KeyOf(const Pod& pod) const override;
  Strength StrengthOf(const Pod& pod) const override;
  Verdict ReadPromise(const ParsedGang& parsed, std::span<const Pod* const> pods,
                      Promise& promise) const override;

 private:
  const WellKnownKeys& keys_ = Keys();
  SizedOwnerOf sized_owner_of_;
};

}  // namespace muster::gang
