#pragma once

#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "framework/holds/hold_ledger.h"
#include "framework/placement/gang/slicer.h"
#include "framework/placement/known_misses.h"
#include "framework/placement/room_bound.h"

namespace muster {

struct Failure;
struct SearchContext;

// Decides units, with no I/O: searches for a plan, and if there is none, finds out why and runs PostFilter.
class Cycle {
 public:
  // The default budget is a few seconds' work.
  static constexpr uint64_t kDefaultStepBudget = 100'000'000;

  Cycle(ClusterState& cluster, const HoldLedger& holds, uint64_t step_budget = kDefaultStepBudget)
      : cluster_(cluster),
        holds_(holds),
        step_budget_(step_budget),
        known_misses_(cluster, holds),
        bound_(cluster, holds) {}

  struct Terms {
    // If set, the call is this one's search, and PostFilter plugins may pause.
    Slicer* slicer;
    // Whether to stop at a unit that does not fit; see Decision::undiagnosed.
    bool only_if_it_fits;
  };

  // `unit` must have a member that wants a node or a later stage, and enough to meet its minimum. The cluster
  // is unchanged.
  Decision Decide(const Unit& unit, const Profile& profile, Terms terms = {});
  // False proves, by sums of resources, that the unit does not fit.
  bool MayFit(const Unit& unit, const Profile& profile) {
    return bound_.MayFit({unit, profile, ShapeOf(unit, profile, cluster_, holds_)});
  }
  // Call this when an object other than a pod has changed.
  void ForgetMisses() { known_misses_.Forget(); }

  // Runs `explore` on the cluster as Decide would see it, without advisors or PostFilter, for explanations.
  void Explore(const Unit& unit, const Profile& profile, absl::FunctionRef<void(SearchContext&)> explore);
  // Does the same through a WhatIf, whose searches share so many `steps`.
  void TryOut(const Unit& unit, const Profile& profile, uint64_t steps,
              absl::FunctionRef<void(WhatIf&)> trials);
  // Returns a plan that keeps the unit on the nodes of `seats`, or else, if it `may_move`, any.
  Plan Reseat(const Unit& unit, const Profile& profile, Seats seats, bool may_move);
  // Says whose holds keep the unit waiting; empty if it would not fit without them either.
  std::string BlameHolds(const Unit& unit, const Gang& gang, const Profile& profile);
  // Returns the steps that all searches have taken so far.
  uint64_t steps() const { return picker_.steps(); }
  NodePicker& picker() { return picker_; }

 private:
  // One call of Decide.
  struct Call {
    const Profile& profile;
    Terms terms;
    // Set if the decision can stand for others.
    std::optional<KnownMisses::Miss> miss;
    NodeSet unlifted;                   // See WhatIf::LiftHoldsOn.
    NodeSet admitted;                   // See HoldLedger::AdmittedNodesOf.
    std::unique_ptr<QuotaCheck> quota;  // Null while there are no queues.
  };

  void LiftHolds(const Unit& unit, Call& call, Trial& trial);
  // Returns true if no AdvisorPlugin is still waiting for an answer.
  bool Consult(const Unit& unit, const Profile& profile);
  // Decides for a unit that is over its quota. PostFilter may still evict pods that count toward it.
  Decision Refuse(const Unit& unit, const Gang& gang, Verdict why, const Call& call);
  Decision Run(const Unit& unit, const Gang& gang, Call& call);
  Decision Explain(const Unit& unit, const Gang& gang, const Failure& failure, bool exhausted, Call& call);
  // Decides for the ready members that a plan of nothing but placeholders has left out.
  Decision RunBeside(Plan placeholders, const Unit& unit, const Gang& whole, Call& call);
  std::optional<HoldBlame> FindBlame(const Unit& unit, const Gang& gang, const Profile& profile);
  // Each context has the whole budget, so that a hard search leaves steps for the diagnosis that follows.
  SearchContext NewSearchContext(const Profile& profile);
  // Returns the verdict of each plugin that ran.
  std::vector<Verdict> RunPostFilter(const Unit& unit, const Gang& gang, const Diagnosis& diagnosis,
                                     const Call& call, Decision& decision);

  ClusterState& cluster_;
  const HoldLedger& holds_;
  uint64_t step_budget_;
  NodePicker picker_;
  KnownMisses known_misses_;
  RoomBound bound_;
  // The lone pod that is being decided, as a gang of one.
  Gang lone_;
};

}  // namespace muster
