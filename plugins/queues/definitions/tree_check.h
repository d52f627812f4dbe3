#pragma once

#include <span>
#include <string>
#include <vector>

#include "plugins/queues/definitions/spec.h"

namespace muster::queues {

inline constexpr int kMaxQueueDepth = 16;

struct Flaw {
  size_t queue = 0;        // An index into the specs.
  std::string_view field;  // "parent" or "guarantee".
  std::string text;
};

// Finds unknown parents, cycles, and guarantees that do not fit in their parent's. Of siblings that do not
// fit together, the later ones are at fault. Each queue has at most one flaw, and its descendants are not
// listed.
std::vector<Flaw> FindFlaws(std::span<const QueueSpec> specs, const std::vector<Pool>& pools);

}  // namespace muster::queues
