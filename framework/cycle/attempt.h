#pragma once

#include <memory>
#include <vector>

#include "framework/cycle/decision.h"

namespace muster {

// A member for which a trial found no node.
struct Miss {
  PodPtr pod;
  // kInvalid or kError if that, and not the fit, was the trouble.
  Verdict fault;
  std::shared_ptr<const Diagnosis> diagnosis;
};

// One pass over a unit's members in one placement.
struct Attempt {
  Plan plan;
  std::vector<PodPtr> unplaced;
  int64_t score = 0;
  bool out_of_steps = false;
  // Only for a pass that was asked to explain itself.
  std::vector<Miss> misses;
  std::vector<WaitCondition> conditions;
};

// The messages for a unit of which `attempt` placed too few. `addendum` is what PostFilter had to say.
std::vector<Rejection> ExplainFailure(const Unit& unit, const Attempt& attempt, const std::string& addendum);

// The same message for every ready member, under the gang's title if there is one.
std::vector<Rejection> RejectAll(const Unit& unit, const Verdict& verdict);

}  // namespace muster
