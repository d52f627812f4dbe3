#pragma once

#include <optional>
#include <vector>

#include "plugins/consolidation/search/movers.h"

namespace muster::consolidation {

// A search takes no more steps than this, which is some tens of milliseconds.
inline constexpr uint64_t kStepsPerMoveSearch = 1'500'000;

// A move that one trial has shown to work.
struct MovePlan {
  struct Step {
    PodPtr pod;
    Assignment replacement;
  };
  // The pods that move together.
  struct Group {
    std::vector<Step> steps;
    std::optional<Symbol> queue;  // Unset while there are no queues.
  };

  Plan job;
  std::vector<Group> groups;
};

// Whether pods may be moved for the unit at all. No pod is moved for a member that is only guessed.
bool MayMoveFor(const Unit& job);

// Returns the cheapest move that it can find with which the job fits; nothing if the job needs none once the
// terminating pods have gone. Adds the steps that it takes to `steps`, and leaves the trial as it was.
std::optional<MovePlan> FindMove(const Unit& job, const Movers::Sources& sources, WhatIf& what_if,
                                 uint64_t& steps);

}  // namespace muster::consolidation
