#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "framework/commit/committer.h"
#include "framework/loop/long_decision.h"
#include "framework/loop/report_pacer.h"
#include "framework/loop/stage_holds.h"
#include "framework/placement/cycle.h"
#include "framework/plugin/node_supply.h"
#include "framework/plugin/scheduler_internals.h"
#include "framework/queue/scheduling_queue.h"
#include "framework/queue/unit_table.h"
#include "framework/victims/evictor.h"
#include "framework/victims/victim_policy.h"

namespace muster {

// The scheduling loop. It assesses units, decides them in queue order and carries out the decisions, in short
// turns between which the watches are served.
class Dispatcher final : public CommitListener {
 public:
  struct Context {
    EventLoop& loop;
    InFlightBinds& api;
    ClusterState& cluster;
    const Mirror<Pod>& pods;
    HoldLedger& holds;
    EventRecorder& events;
    PodReporter& reporter;
    Evictor& evictor;
    const Protections& protections;
    const VictimPolicies& victim_policies;
    const QuotaSlot& quotas;
    const SupplySlot& supply;
    QueueManager* queue_manager;  // This and the planner may be null.
    Planner* planner;
    // Says whether a unit may be decided now. Call Wake() when that may have turned true.
    std::function<bool()> may_decide;
    // From a call with true until one with false, no Node object may change.
    std::function<void(bool)> keep_nodes_still;
    uint64_t steps_per_slice = 0;
  };

  Dispatcher(const SchedulerConfig& config, std::span<const std::unique_ptr<Profile>> profiles,
             Context context);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher() override;

  // Schedules a turn of the loop.
  void Wake();

  // These report changes as a Mirror does, before the cluster state has been changed to match.
  void OnPodChanged(const PodPtr& before, const PodPtr& after);
  void OnNodeRemoved(const Symbol& node);
  // Call this when the node has changed, or has a pod that this scheduler did not put there.
  void OnNodeTightened(const Symbol& node);
  // Call this for a node whose change is kept back. Nothing is bound to it meanwhile.
  void OnNodeInDoubt(const Symbol& node);
  // Call this once the cluster state shows that a node has changed or gone.
  void RequeueUnitsThatLost(const Symbol& node);
  // Call this when the node has gained `pod`, or a promise if that is null. If it cannot keep all its
  // promises beside that, their owners are offered the node, and so plan again.
  void OfferIfOverbooked(const Symbol& node, const Pod* pod);
  // Call this when an object other than a pod has changed.
  void OnObjectsChanged() {
    cycle_.ForgetMisses();
    objects_changed_ = true;
  }
  void OnRoomForBinds(const std::string& ns) { committer_.OnRoomForBinds(ns); }

  // See the methods of the same names in PluginHost and SchedulerInternals.
  void RequeueUnit(const std::string& key);
  void RequeueGangs();
  void RequeueAll();
  void Hint(const std::string& key);
  void Reconsider(const std::string& key);
  void Offer(const NodeSet& nodes);
  void TryOut(const Unit& unit, uint64_t steps, absl::FunctionRef<void(WhatIf&)> trials) {
    cycle_.TryOut(unit, *units_.Find(unit.key)->profile, steps, trials);
  }
  SchedulerInternals::Replanned Replan(std::span<const PodPtr> stand_ins,
                                       const absl::flat_hash_map<std::string, Symbol>& seats, bool may_move);
  // Tells the queues what waits in them. A leader does that as it assesses each unit.
  void CountWaiting();
  void Regroup(const std::string& key) { units_.Regroup(key); }
  void RegroupUnitOf(const Pod& pod);
  void RegroupAll();
  const Unit* GangOf(const Pod& pod);
  bool Withdraw(const Pod& pod, const std::string& why);

  // Holds room for an unbound pod on the node that it is nominated for. An empty name ends the hold.
  void HoldNomination(const PodPtr& pod, const Symbol& node);
  // Does that, and has the pod's status show it.
  void Nominate(const PodPtr& pod, const Symbol& node);

  WaitIndex& waits() { return queue_.waits(); }
  const QueueOrder& order() const { return queue_.order(); }
  const UnitTable& units() const { return units_; }
  Planner* planner() const { return context_.planner; }
  void OnDecision(DecisionListener listener) { on_decision_ = std::move(listener); }
  void StopWaitingAtPermit() { committer_.StopWaiting(); }
  bool commits_idle() const { return committer_.idle() && binder_.idle(); }

 private:
  void OnCommitClosed(const std::string& unit_key, uint64_t commit, bool binding) override;
  void OnBacklogShrank() override { Wake(); }
  void OnReturned(const std::string& unit_key, std::span<const PodPtr> pods, const Verdict& why) override;
  void OnCommitSlow(const PodPtr& pod, const Symbol& node) override {
    context_.reporter.ShowDestination(*pod, node);
  }
  void OnBindStalled(const PodPtr& pod, const std::string& why) override;

  void Turn();
  // Decides units until none is left or the turn is over, and returns whether it has decided any.
  bool DecideUnits();
  void ReassessChanged();
  // Plans, or else refreshes a message. Returns the steps taken, or 0 if neither is due.
  uint64_t WorkAtLeisure();
  void ResumeDecision();
  void AfterPause();
  bool MayStillEvict(const QueuedUnit& queued, const Decision& decision);
  // Carries out the calls of RegroupUnitOf and RegroupAll.
  void Regroup();
  void Reassess(QueuedUnit& queued);
  // A nomination counts at its unit's priority and in its queue, which are not known when the pod is first
  // seen.
  void UpdateNominations(const Unit& unit);
  // Tells the gang's plugin of an assessment.
  void Announce(QueuedUnit& queued, const Verdict& verdict);
  void ForgetGang(const QueuedUnit& queued);
  // Drops what is kept for a unit that has no member of this scheduler any more.
  void Abandon(QueuedUnit& queued);
  // Runs one scheduling cycle, and returns the steps that it took.
  uint64_t Decide(QueuedUnit& queued);
  void CarryOut(QueuedUnit& queued, Decision decision, TimePoint began);
  void Commit(QueuedUnit& queued, Plan plan);
  // Hands the plan of stand-ins to the queue manager, which ends their unit.
  void Promise(QueuedUnit& queued, const Plan& plan);
  // Takes the placeholders out of the plan, and holds their room.
  void HoldPlaceholders(const Unit& unit, Plan& plan);
  void HandleFailure(QueuedUnit& queued, Decision decision);
  // Has nodes ordered for a unit that lacks room, and adds to its rejections what came of that.
  void OrderNodes(const Unit& unit, std::span<Rejection> rejections) const;
  void AnnouncePromise(const Pod& pod, const Symbol& node);
  void CountIfOurBind(const Pod& pod, const Symbol& node);

  Context context_;
  SchedulingQueue queue_;
  UnitTable units_;
  StageHolds stages_;
  ReportPacer pacer_;
  Cycle cycle_;
  LongDecision decisions_;
  // These are for the paused decision.
  TimePoint paused_since_;
  int turns_without_slice_ = 0;
  bool objects_changed_ = false;
  bool paused_unit_changed_ = false;
  absl::flat_hash_set<Symbol> nodes_in_doubt_;
  // Whether pods have been withdrawn from their commits, and still hold their room.
  bool withdrawing_ = false;
  Binder binder_;
  Committer committer_;
  // For each gang, the profile whose GangPlugin was last told of it, and so must forget it.
  absl::flat_hash_map<const QueuedUnit*, const Profile*> announced_;
  DecisionListener on_decision_;
  std::vector<std::string> pods_to_regroup_;  // By Pod::Key.
  bool regroups_all_ = false;
  bool turn_posted_ = false;
};

}  // namespace muster
