#pragma once

#include <string>
#include <vector>

#include "framework/plugin/cycle_points.h"

namespace muster {

// Why one pod is not placed, as its PodScheduled condition will say.
struct Rejection {
  PodPtr pod;
  Verdict::Code code = Verdict::Code::kUnschedulable;
  Symbol message;
};

// The outcome of one scheduling cycle: a plan, or else why there is none and what to do about that.
struct Decision {
  // Whether the cycle was put off because an AdvisorPlugin awaits an answer. That plugin requeues the unit.
  bool awaits_advice = false;
  // Whether the unit does not fit, and nothing more was to be found out.
  bool undiagnosed = false;
  // The plan includes expected members.
  Plan plan;
  // Without a plan, or beside one of nothing but placeholders, there is one rejection for each ready member.
  std::vector<Rejection> rejections;
  // Indexes of the filters that reject the first member that fits nowhere.
  std::vector<size_t> rejecting_plugins;
  // Indexes of the plugins whose hints may end the wait.
  std::vector<size_t> awaited_plugins;
  // These three are gathered from the results of PostFilter.
  std::vector<Nomination> nominations;
  std::vector<std::vector<PodPtr>> victims;
  std::vector<HoldUpdate> holds;
  bool reclaims = false;  // See PostFilterResult.
  // Whether PostFilter failed. The unit is then tried again after its backoff, whatever happens.
  bool retry = false;
  uint64_t steps = 0;
};

struct Profile;
using DecisionListener = std::function<void(const Unit&, const Profile&, const Decision&)>;

}  // namespace muster
