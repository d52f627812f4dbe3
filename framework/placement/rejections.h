#pragma once

#include <string>
#include <vector>

#include "framework/placement/decision.h"

namespace muster {

struct Failure;

// Builds the rejection of each ready member. `addendum` is extra text from the holds and PostFilter.
std::vector<Rejection> ExplainFailure(const Unit& unit, const Failure& failure, const std::string& addendum);

// Returns what the members missing from the minimum request of the scarce resources, such as "8
// nvidia.com/gpu". Empty if they lack something other than resources.
std::string ShortageOf(const Failure& failure);

// Rejects every ready member with the same message, prefixed with the gang's title if there is one.
std::vector<Rejection> RejectAll(const Unit& unit, const Verdict& verdict);

// A failure's message in words that name nothing of the unit's own.
struct Wording {
  Verdict With(const std::string& addendum) const;

  std::string lead;  // It has no full stop.
  std::string nodes;
};

// Returns nothing unless ExplainFailure would tell every member the same, and only that it lacks room.
std::optional<Wording> SharedWordingOf(const Unit& unit, const Failure& failure);

}  // namespace muster
