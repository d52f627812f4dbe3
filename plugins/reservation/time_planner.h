#pragma once

#include <optional>
#include <string>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "framework/plugin/planning.h"
#include "framework/plugin/prospects.h"
#include "plugins/reservation/plan_notes.h"

namespace muster::reservation {

// Follows the waiting jobs, and decides when to plan. The first job is planned again before any behind it is
// decided, and the others at leisure; both within a share of the loop's time. This is one of the SharedParts.
class TimePlanner final : public Planner {
 public:
  explicit TimePlanner(PluginHost& host);

  // `args` outlives the planner's use of it.
  void AddProfile(const Symbol& scheduler_name, const Args& args) { args_[scheduler_name] = &args; }
  // Returns what the message of the unit's pods says of its reservation.
  std::string SentenceFor(const Unit& unit) const;

  Verdict Measure(Unit& unit) const override;
  void Unlist(const Unit& unit) override;
  void Track(const Unit& unit, bool passed) override;
  void Missed(const Unit& unit, const std::string& shape, bool over_quota) override;
  bool HoldsOut(const Unit& unit, const Plan& plan) override;
  BindingAnnotations Starting(const Unit& unit, const Plan& plan) override;
  void Forget(const Unit& unit) override;
  bool NeverFits(const Unit& unit) const override;
  void OnPodChanged(const PodPtr& before, const PodPtr& after) override;
  void OnNodeChanged(const Node* before, const Node* after) override;
  void OnObjectsChanged() override;
  void OnNodeTouched(NodeId node) override;
  uint64_t Settle(const Unit* next) override;
  uint64_t Advance() override;
  void Drain() override { estimator_.forecaster().SaveWhatIsNew(); }
  bool idle() const override { return estimator_.forecaster().store().idle(); }

 private:
  // What the plan depends on of a unit.
  struct Request {
    explicit Request(const Unit& unit);
    bool IsAsFor(const Unit& unit) const;

    std::vector<PodPtr> pods;
    std::tuple<size_t, size_t, int32_t, Symbol, int64_t, bool> terms;
  };

  // Returns null if the unit is not one to plan.
  Waiter* Join(const Unit& unit);
  Prospect ProspectOf(const Unit& unit) const;
  // Has all gangs planned before the next unit is decided, as they may gather a node that has come.
  void OfferToGangs();
  void NoteBadLimits(const Unit& unit, bool passed);
  void Leave(Waiter& waiter, std::string_view outcome);
  void Drop(Waiter& waiter, StartSearch::Miss why);
  // Lists again the waiters that had no start, if something has changed for them. Returns the steps taken.
  uint64_t RetryDropped();
  uint64_t PlanFirst(bool plans_all);
  void Finish();
  // Returns a timer that has the first job planned again at this Unix time, and the others soon after.
  Timer ReviewAt(int64_t time);
  void Outdate(bool first_too);
  void WakeAt(TimePoint time);

  PluginHost& host_;
  Estimator& estimator_;
  EndIndex ends_;
  Headroom headroom_;
  Backlog backlog_;
  const SupplySlot& supply_;
  RoomKeeper keeper_;
  Gatherer gatherer_;
  DroppedWaiters dropped_;
  PlanNotes notes_;
  Holdouts holdouts_;
  absl::flat_hash_map<std::string, StartSearch::Miss> misses_by_shape_;
  PlanPass::Parts parts_;
  absl::flat_hash_map<Symbol, const Args*> args_;
  std::optional<Request> unlisted_;  // That of the unit between Unlist and Track.

  absl::flat_hash_set<const Waiter*> gangs_;
  bool has_offer_for_gangs_ = false;
  TimePoint retry_dropped_at_ = TimePoint::max();
  absl::flat_hash_set<std::string> with_bad_limits_;  // By Unit::key.
  Timer recheck_limits_;
  std::vector<Symbol> nodes_to_refit_;
  std::vector<PodPtr> started_with_notes_;

  bool first_is_outdated_ = false;
  bool has_settled_ = false;    // All units that an earlier leader left have been assessed by then.
  bool has_inherited_ = false;  // Some waiter's reservation is yet to be made again.
  uint64_t planned_head_ = 0;
  TimePoint first_booked_until_;
  Timer first_review_;

  bool is_outdated_ = false;
  std::optional<PlanPass> pass_;
  uint64_t pass_steps_ = 0;
  uint64_t passes_begun_ = 0;
  uint64_t last_finished_pass_ = 0;
  TimePoint next_pass_at_;
  Timer after_labels_;
  Timer review_;
  Timer again_;  // For a note that is not due yet, or a waiter that is left out.
  Timer wake_;
  TimePoint wake_at_;
};

}  // namespace muster::reservation
