#include "framework/victims/search/victim_set.h"

#include <algorithm>

namespace muster {

VictimSet::VictimSet(const VictimPool& pool)
    : pool_(pool),
      contained_(pool.size()),
      losses_(pool.groups().size()),
      allowances_(pool.allowances()),
      queues_(pool.queue_allowances()) {}

void VictimSet::Add(VictimId id) {
  if (contained_[id]) return;
  Take(id);
  for (VictimGroupId group = pool_[id].group; group != kNoGroup; group = pool_.groups()[group].parent) {
    const bool loses_its_head =
        pool_[id].essential && pool_.groups()[group].parent == kNoGroup && !losses_[group].fallen;
    if (loses_its_head || MustFall(group)) Fall(group);
  }
  if (pool_.queue_allowances().empty()) return;
  const AllowanceMeter::Step step = queues_.EndStep();
  harm_.overdrafts += step.overdrafts;
  harm_.below_fair_share += step.below_fair_share;
}

bool VictimSet::AddIfAllowed(VictimId id) {
  const Mark before = Checkpoint();
  Add(id);
  const bool allowed = harm_.overdrafts == before.harm.overdrafts;
  if (!allowed) RollBackTo(before);
  return allowed;
}

void VictimSet::Add(std::span<const VictimId> ids) {
  for (const VictimId id : ids) Add(id);
}

void VictimSet::Take(VictimId id) {
  contained_[id] = true;
  ids_.push_back(id);
  const Victim& victim = pool_[id];
  if (victim.leaving) return;
  for (const uint32_t budget : victim.budgets) harm_.budget_violations += --allowances_[budget] < 0 ? 1 : 0;
  harm_.top_priority = std::max<int64_t>(harm_.top_priority, victim.priority);
  harm_.accelerators += victim.accelerators;
  harm_.priority_sum += int64_t{victim.priority} - pool_.lowest_priority() + victim.loss.lower_priorities;
  if (!victim.loss.draws.empty()) queues_.Draw(victim.loss.draws);
  harm_.node_agents += victim.is_node_agent ? 1 : 0;
  harm_.seniority += victim.seniority;
  ++harm_.pods;
  if (victim.group == kNoGroup) {
    harm_.work_lost += victim.work;
    ++harm_.lone_pods;
  }
  for (VictimGroupId group = victim.group; group != kNoGroup; group = pool_.groups()[group].parent)
    ++losses_[group].members;
}

bool VictimSet::MustFall(VictimGroupId id) const {
  const VictimGroup& group = pool_.groups()[id];
  const Losses& lost = losses_[id];
  if (lost.fallen || group.disruption == Group::Disruption::kSingle) return false;
  return group.disruption == Group::Disruption::kWhole || !group.met || lost.members > group.spare_members ||
         lost.required_groups > 0 || lost.optional_groups > group.spare_groups;
}

void VictimSet::Fall(VictimGroupId id) {
  const VictimGroup& group = pool_.groups()[id];
  for (const VictimId member : group.members) {
    if (group.met && !GoesWithGroup(member)) harm_.work_lost += pool_[member].work;
    if (!contained_[member]) Take(member);
  }
  // Half a gang does no work, so nothing breaks with it.
  if (losses_[group.root].falls == 0 && pool_.groups()[group.root].met) ++harm_.gangs_broken;
  CountFall(id, 1);
  falls_.push_back(id);
}

void VictimSet::CountFall(VictimGroupId id, int sign) {
  const VictimGroup& group = pool_.groups()[id];
  losses_[id].fallen = sign > 0;
  losses_[group.root].falls += sign;
  if (group.parent == kNoGroup || !group.met) return;
  (group.optional ? losses_[group.parent].optional_groups : losses_[group.parent].required_groups) += sign;
}

void VictimSet::RollBackTo(const Mark& mark) {
  for (; falls_.size() > mark.falls; falls_.pop_back()) CountFall(falls_.back(), -1);
  for (; ids_.size() > mark.victims; ids_.pop_back()) {
    const Victim& victim = pool_[ids_.back()];
    contained_[ids_.back()] = false;
    for (const uint32_t budget : victim.budgets) ++allowances_[budget];
    for (VictimGroupId group = victim.group; group != kNoGroup; group = pool_.groups()[group].parent)
      --losses_[group].members;
  }
  queues_.RollBackTo(mark.draws);
  harm_ = mark.harm;
}

VictimGroupId VictimSet::FallenWith(VictimId id) const {
  VictimGroupId fallen = kNoGroup;
  for (VictimGroupId group = pool_[id].group; group != kNoGroup; group = pool_.groups()[group].parent) {
    if (losses_[group].fallen) fallen = group;
  }
  return fallen;
}

int64_t VictimSet::Spare(VictimGroupId group) const {
  int64_t spare = INT64_MAX;
  for (; group != kNoGroup; group = pool_.groups()[group].parent) {
    const VictimGroup& each = pool_.groups()[group];
    if (each.disruption == Group::Disruption::kSingle) continue;
    if (each.disruption == Group::Disruption::kWhole || !each.met) return 0;
    spare = std::min(spare, each.spare_members - losses_[group].members);
  }
  return spare;
}

bool VictimSet::Overdraws(VictimId id) const {
  return std::ranges::any_of(pool_[id].budgets, [&](uint32_t budget) { return allowances_[budget] <= 0; });
}

}  // namespace muster
