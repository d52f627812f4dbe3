#include "plugins/preemption/grounds.h"

#include <algorithm>

#include "base/text.h"
#include "framework/victims/search/under_quota.h"

namespace muster::preemption {
namespace {

// What listing a victim costs, in the steps of WhatIf.
constexpr uint64_t kStepsPerListedVictim = 30;

std::string_view WordsFor(VictimPolicy::Answer obstacle) {
  switch (obstacle) {
    case VictimPolicy::Answer::kOtherQueue:
      return kTooLittleInQueue;
    case VictimPolicy::Answer::kAdmitted:
      return "too little can be freed, as pods that Kueue admitted are not preempted.";
    case VictimPolicy::Answer::kNonPreemptible:
      return "too little can be freed, as some pods are not preemptible.";
    case VictimPolicy::Answer::kTooYoung:
      return "too little can be freed, as some pods have not reached their minimum runtime.";
    case VictimPolicy::Answer::kStuck:
      return "too little can be freed, as some pods are stuck terminating.";
    default:
      return "";
  }
}

// Returns the lowest priority among the members that may evict at all.
int32_t LowestPreemptingPriorityOf(const Unit& unit) {
  if (!unit.gang) return unit.priority;
  std::vector<int32_t> priorities = PreemptionPrioritiesOf(*unit.gang);
  std::erase(priorities, INT32_MIN);
  return priorities.empty() ? INT32_MIN : priorities.back();
}

}  // namespace

Grounds::Grounds(const Unit& unit, QuotaCheck* quota, bool over_quota)
    : unit_(unit), quota_(quota), over_quota_(over_quota) {
  if (quota != nullptr && MayPreempt(unit)) reclaim_ = quota->OpenReclaim();
  // Evicting pods that are in no queue lifts no limit.
  if (over_quota && quota != nullptr && !quota->OutranksAnyInQueue()) DropPriority();
}

NodeSet Grounds::WithoutQuota(absl::FunctionRef<NodeSet()> ask) {
  if (quota_ == nullptr) return ask();
  const QuotaCheck::Bound bound = quota_->SetBound(QuotaCheck::Bound::kNone);
  NodeSet nodes = ask();
  quota_->SetBound(bound);
  return nodes;
}

const Grounds::Search* Grounds::FindVictims(const VictimPolicy& policy, const VictimPool::Sources& sources,
                                            const NodeSet& nodes, WhatIf& what_if) {
  if (reclaim_ && reclaim_->MayBeEnough()) {
    VictimPolicy reclaiming = policy;
    reclaiming.reclaim = reclaim_.get();
    reclaiming.priority = LowestPreemptingPriorityOf(unit_);
    what_if.LiftHoldsOn(nodes);
    // Members beyond the entitlement would be borrowers, for which nobody is evicted.
    const QuotaCheck::Bound bound = quota_->SetBound(QuotaCheck::Bound::kLimitsAndEntitlement);
    const bool found = Try(std::move(reclaiming), sources, nodes, what_if);
    quota_->SetBound(bound);
    if (found) return &*last_;
    reclaim_obstacle_ = last_->pool->obstacle();
    last_.reset();
  }
  return by_priority_ && Try(policy, sources, nodes, what_if) ? &*last_ : nullptr;
}

bool Grounds::Try(VictimPolicy policy, const VictimPool::Sources& sources, const NodeSet& nodes,
                  WhatIf& what_if) {
  // Victims that free both the room and the quota are the fewest.
  if (over_quota_ && policy.must_relieve == nullptr) {
    VictimPolicy relieving = policy;
    relieving.must_relieve = quota_;
    quota_->Check();
    if (Try(std::move(relieving), sources, nodes, what_if)) return true;
    if (last_->pool->size() == 0) return false;
  }
  Search& search = last_.emplace(std::move(policy));
  what_if.MayPause(0);
  const VictimPool& pool = search.pool.emplace(sources, search.policy, nodes);
  what_if.MayPause(kStepsPerListedVictim * pool.size());
  search.proposal =
      over_quota_ ? PlanPreemptionUnderQuota(unit_, sources, search.policy, pool, nodes, *quota_, what_if)
                  : PlanPreemptionByPriority(unit_, sources, search.policy, pool, nodes, what_if);
  return search.proposal.has_value();
}

std::string Grounds::WhyNone() const {
  if (!reclaim_) return std::string(WhyNotByPriority());
  std::string_view obstacle = WordsFor(reclaim_obstacle_);
  if (obstacle.empty()) {
    obstacle =
        reclaim_->has_met_a_floor()
            ? "too little can be freed, as evicting some jobs would take their queues below their floors."
            : "evicting what other queues can give up would not make enough.";
  }
  return Cat("its queue may take back borrowed room, but ", obstacle);
}

std::string_view Grounds::WhyNotByPriority() const {
  if (!last_) return "";
  const VictimPool& pool = *last_->pool;
  if (unit_.gang && pool.size() > 0 && PreemptionPrioritiesOf(*unit_.gang).back() < last_->policy.priority)
    return "too little can be freed, as each member preempts only at its own priority, and a guessed one not "
           "at all.";
  const std::string_view obstacle = WordsFor(pool.obstacle());
  return obstacle.empty() && pool.size() > 0 ? kTooLittleRoom : obstacle;
}

}  // namespace muster::preemption
