#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/placement/decision.h"
#include "framework/placement/gang/attempt.h"

namespace muster {

// A member that found no node in the attempt that came closest to placing the unit.
struct Miss {
  PodPtr pod;
  Verdict fault;  // kInvalid or kError if the member failed for a reason other than fit.
  std::shared_ptr<const Diagnosis> diagnosis;
};

// Why a search found no plan.
struct Failure {
  // Returns the first miss that simply did not fit, or null if there is none.
  const Miss* FirstUnfit() const;
  // Whether the search, or a filter's own, gave up, so that a placement may exist.
  bool IsInconclusive() const;

  // The group that the closest attempt left unmet, how many of its members had a node, and how many more it
  // needs.
  const Group* group = nullptr;
  int64_t fitting = 0;
  int64_t lack = 0;
  // The group's missed members, largest first, except those that only a placement's bounds kept out.
  std::vector<Miss> misses;
  std::vector<std::string> refusals;
  bool gave_up = false;
  // Indexes of the plugins that reject nodes for some member, with repeats.
  std::vector<size_t> rejecting_plugins;
  // The later stage that `group` belongs to, if it is the one that has no room.
  std::shared_ptr<const StageTrial> stage;
};

// Replays the closest attempt and runs the filters on the members that it left out. That costs a pass over
// the nodes for each kind of member, so it is done only after the search has failed.
Failure DiagnoseFailure(SearchContext& context, const Unit& unit, const Gang& gang, Attempt closest);

}  // namespace muster
