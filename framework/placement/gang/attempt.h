#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/placement/gang/draft_plan.h"
#include "framework/placement/gang/minimums.h"

namespace muster {

struct StageTrial;

// What a failed search reports: the attempt that placed the most members, and why the search ended.
struct Attempt {
  // Records `draft`, which fails on `lacking`, if it places more members than the closest attempt so far.
  void Note(const DraftPlan& draft, const Minimums::Minimum& lacking, const NodeSet* within);

  Places places;
  // The group that the attempt left unmet, how many members it lacked, and the nodes that were searched.
  const Group* group = nullptr;
  int64_t lack = 0;
  std::optional<NodeSet> area;
  size_t notes = 0;  // How many calls of Note have replaced the attempt.
  // The size of the largest draft passed to Note since the search last reset this field.
  size_t high_water = 0;
  // Why PlacementGenerate plugins rejected `group` and its enclosing groups, outermost first.
  std::vector<std::string> refusals;

  // An error or invalid input from PlacementGenerate that ended the search, and that plugin's index.
  Verdict fault;
  size_t faulting_plugin = 0;
  // The later stage that found no room after the present one had.
  std::shared_ptr<StageTrial> failed_stage;
  bool gave_up = false;  // The search hit a work limit before it ruled out every placement.
};

}  // namespace muster
