#pragma once

#include "plugins/gang/dialects/dialect.h"

namespace muster::gang {

// Returns a unique key for the pod's LeaderWorkerSet group; empty if the pod is in none.
std::string LeaderWorkerKey(const Pod& pod);
// Returns the group's name for messages, which is the name of its leader pod.
std::string LeaderWorkerName(const Pod& pod);

// A group of a LeaderWorkerSet: one leader and its workers, as their labels and annotations say.
class LeaderWorkerDialect final : public Dialect {
 public:
  std::string KeyOf(const Pod& pod) const override { return LeaderWorkerKey(pod); }
  Verdict ReadPromise(const ParsedGang& parsed, std::span<const Pod* const> pods,
                      Promise& promise) const override;
  Verdict ReadTraits(ParsedGang& parsed) const override;
};

}  // namespace muster::gang
