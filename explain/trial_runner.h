#pragma once

#include <optional>
#include <string>
#include <vector>

#include "explain/unit_copy.h"
#include "framework/placement/cycle.h"
#include "framework/placement/gang/draft_plan.h"
#include "framework/plugin/moves.h"
#include "framework/plugin/question_points.h"

namespace muster::explain {

inline constexpr const char* kExtendersUnasked = "Extenders were not asked, and may rule out more nodes.";

// What the caller of a question may see, and how much work they may cause.
struct Caller {
  // This is a few tenths of a second.
  static constexpr uint64_t kStepsOnLiveScheduler = 10'000'000;

  bool MayKnow(const std::string& ns) const { return !only_namespace || *only_namespace == ns; }

  std::optional<std::string> only_namespace;
  // This is false if nodes or pods are hidden from the view. A trial would mislead then, so none is run.
  bool knows_room = true;
  // No trial takes more steps than this, and none begins once so many are spent in all.
  uint64_t steps = Cycle::kDefaultStepBudget;
};

// What a scheduling cycle would decide for a unit, before PostFilter.
struct TrialResult {
  Plan plan;

  // The remaining fields are set only if the plan is empty.
  Verdict verdict;
  // The first member that found no node, and why; null if only a placement's bounds are in the way.
  PodPtr unfit;
  std::shared_ptr<const Diagnosis> diagnosis;
  // These describe the group that the closest attempt did not meet. The root group has no name.
  std::string group;
  int64_t fitting = 0;
  int64_t lack = 0;
  std::string shortage;
};

// Runs the trials of one question. They use the scheduler's own search and plugins, with caches of their own,
// and each leaves the cluster as it was.
class TrialRunner {
 public:
  TrialRunner(const SchedulerView& view, Caller caller)
      : view_(view), caller_(std::move(caller)), cycle_(view.cluster, view.holds, caller_.steps) {}

  const SchedulerView& view() const { return view_; }
  const Caller& caller() const { return caller_; }

  // Returns a plan for the unit; empty if it does not fit, or the budget is spent.
  Plan Place(const UnitCopy& subject);
  // Returns a plan, or else why there is none. `within` is null for the whole cluster.
  TrialResult Attempt(const UnitCopy& subject, const NodeSet* within = nullptr);
  // Returns whether the unit is in a queue, and would fit if that had no limits.
  bool FitsButForQuota(const UnitCopy& subject);
  Foresight Foresee(const UnitCopy& subject, const TrialResult& failed);
  MoveForesight ForeseeMove(const UnitCopy& subject);
  void Explore(const UnitCopy& subject, absl::FunctionRef<void(SearchContext&)> explore) {
    cycle_.Explore(subject.unit, *subject.profile, explore);
  }

  // Charges work that was done outside the trials to the budget.
  void Spend(uint64_t steps) { spent_ += steps; }
  // Returns whether the budget allows another trial. If not, Caveats says that the answer was cut short.
  bool MayGoOn();

  // Lists the victims that are not terminating already, naming only those that the caller may see.
  void ListVictims(const Foresight& foresight, google::protobuf::RepeatedPtrField<v1::Victim>& victims) const;
  void ListVictims(std::span<const MoveForesight::Step> steps,
                   google::protobuf::RepeatedPtrField<v1::Victim>& victims) const;
  std::vector<std::string> Caveats(const UnitCopy& subject) const;

 private:
  // Call it inside Explore. Returns null if the unit has no quota.
  QuotaCheck* QuotaOf(const UnitCopy& subject) const;

  SchedulerView view_;
  Caller caller_;
  Cycle cycle_;
  uint64_t spent_ = 0;
  bool cut_short_ = false;
  bool gave_up_ = false;  // Some attempt failed without ruling out every placement.
};

}  // namespace muster::explain
