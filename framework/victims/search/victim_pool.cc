#include "framework/victims/search/victim_pool.h"

#include <algorithm>
#include <map>

#include <absl/container/flat_hash_set.h>

#include "framework/holds/hold_ledger.h"
#include "framework/plugin/scheduler_internals.h"

namespace muster {
namespace {

// The cluster's own copy of a placed member, and its node if it counts on one.
std::pair<PodPtr, std::optional<NodeId>> WhereIs(const Member& member, const ClusterState& cluster) {
  const std::optional<NodeId> node = cluster.Find(member.node);
  if (!node) return {member.pod, std::nullopt};
  for (const PodPtr& pod : cluster.pods(*node)) {
    if (pod == member.pod || pod->uid == member.pod->uid) return {pod, node};
  }
  return {member.pod, std::nullopt};
}

}  // namespace

VictimPool::VictimPool(const Sources& sources, const VictimPolicy& policy, const NodeSet& nodes)
    : sources_(sources), policy_(policy) {
  const ClusterState& cluster = sources.host.cluster();
  by_node_.Grow(cluster.slots());
  size_t pods = 0;
  nodes.ForEach([&](NodeId node) { pods += cluster.pods(node).size(); });
  victims_.reserve(pods);
  absl::flat_hash_set<const Unit*> seen;
  nodes.ForEach([&](NodeId node) {
    for (const PodPtr& pod : cluster.pods(node)) PrefetchPod(*pod);
    for (const PodPtr& pod : cluster.pods(node)) PrefetchRequests(*pod);
    for (const PodPtr& pod : cluster.pods(node)) {
      if (!policy.MayOutrank(*pod)) continue;
      const Unit* unit = sources.host.GangOf(*pod);
      if (policy.must_relieve != nullptr && !policy.must_relieve->Relieves(*pod)) continue;
      if (unit != nullptr && !unit->gang) {
        if (seen.insert(unit).second) AddUndescribedGang(*unit);
      } else if (unit != nullptr && !AreIndependent(*unit->gang)) {
        if (seen.insert(unit).second) AddGang(*unit);
      } else if (Allows(*pod, unit)) {
        victims_[Add(pod, node, policy_.LevelOf(*pod, unit))].in_gang = unit != nullptr;
      }
    }
  });
}

bool VictimPool::Allows(const Pod& pod, const Unit* unit) {
  const VictimPolicy::Answer answer = policy_.MayEvict(pod, unit);
  obstacle_ = std::max(obstacle_, answer);
  return answer == VictimPolicy::Answer::kYes;
}

VictimId VictimPool::Add(PodPtr pod, std::optional<NodeId> node, int32_t priority) {
  const auto id = static_cast<VictimId>(victims_.size());
  Victim& victim = victims_.emplace_back();
  victim.pod = std::move(pod);
  victim.node = node;
  victim.priority = priority;
  if (node) by_node_[*node].push_back(id);
  victim.leaving = victim.pod->terminating || sources_.evictor.IsLeaving(*victim.pod);
  if (victim.leaving) return id;
  if (policy_.reclaim != nullptr) {
    victim.loss = policy_.reclaim->LossOf(*victim.pod);
    victim.priority = victim.loss.level;
  }
  lowest_priority_ = std::min(lowest_priority_, victim.priority);
  victim.is_node_agent = victim.pod->is_node_agent();
  victim.accelerators = sources_.accelerators.TakenBy(*victim.pod, node);
  const double seconds =
      static_cast<double>(policy_.now) - static_cast<double>(victim.pod->started_at.value_or(policy_.now));
  victim.work = std::max(seconds, 0.0) *
                static_cast<double>(victim.accelerators > 0 ? victim.accelerators : kMilliPerDevice);
  policy_.budgets->ForEachOf(*victim.pod, [&](const Budgets::Budget& budget) {
    const auto [entry, is_new] = budget_indexes_.try_emplace(&budget, allowances_.size());
    if (is_new) allowances_.push_back(budget.disruptions_allowed);
    victim.budgets.push_back(entry->second);
  });
  return id;
}

void VictimPool::AddGang(const Unit& unit) {
  const Gang& gang = *unit.gang;
  std::vector<const Member*> evictable;
  bool must_keep_running = false;
  size_t placed = 0;
  for (const Member& member : gang.members) {
    if (member.state == Member::State::kLeaving && !member.node.empty() && Allows(*member.pod, &unit))
      AddMember(member, policy_.LevelOf(*member.pod, &unit));
    if (member.state != Member::State::kPlaced) continue;
    ++placed;
    if (Allows(*member.pod, &unit)) {
      evictable.push_back(&member);
    } else if (policy_.MayEvict(*member.pod, &unit) != VictimPolicy::Answer::kAdmitted) {
      must_keep_running = true;
    }
  }
  if (evictable.size() == placed) {
    AddWhole(gang, unit);
    return;
  }
  // Any pod can be labelled into a gang that has a protected member. Admission covers all that a job needs,
  // so it shields no other pod. Any other protection shields only the members that the gang cannot spare.
  if (must_keep_running) {
    const Group& root = gang.root;
    int64_t spare = QuorumOf(gang, root).placed - root.min_count;
    for (const PodPtr& pod : unit.placed) spare -= sources_.evictor.IsLeaving(*pod) ? 1 : 0;
    if (!root.subgroups.empty() || root.disruption == Group::Disruption::kWhole) spare = 0;
    std::ranges::sort(evictable, std::greater(), &Member::rank);
    std::erase_if(evictable, [&](const Member* member) {
      return !sources_.evictor.IsLeaving(*member->pod) && (member->essential || spare-- <= 0);
    });
  }
  for (const Member* member : evictable) AddMember(*member, policy_.LevelOf(*member->pod, &unit));
}

void VictimPool::AddUndescribedGang(const Unit& unit) {
  // Its size is not known, and all that is sure is that the members that were bound together need each other.
  static const Symbol kCommit("muster.sched/commit");
  std::map<std::string_view, Gang> by_commit;
  for (const PodPtr& pod : unit.placed) {
    if (!Allows(*pod, &unit)) continue;
    const Hold* hold = pod->bound() ? nullptr : sources_.host.internals().holds().Find(pod->uid);
    const Member member{pod, Member::State::kPlaced, hold != nullptr ? hold->node : pod->node_name};
    if (const Symbol* commit = pod->annotations.Find(kCommit)) {
      by_commit[commit->text()].Add(member);
    } else {
      AddMember(member, policy_.LevelOf(*pod, &unit));
    }
  }
  for (auto& [commit, gang] : by_commit) {
    gang.root.min_count = std::ssize(gang.members);
    AddWhole(gang, unit);
  }
}

VictimId VictimPool::AddMember(const Member& member, int32_t priority) {
  auto [pod, node] = WhereIs(member, sources_.host.cluster());
  const VictimId id = Add(std::move(pod), node, priority);
  victims_[id].in_gang = true;
  return id;
}

void VictimPool::AddWhole(const Gang& gang, const Unit& unit) {
  // Any member's loss may take the others along, so each counts at the priority of the highest.
  int32_t priority = INT32_MIN;
  for (const Member& member : gang.members) {
    if (member.state == Member::State::kPlaced)
      priority = std::max(priority, policy_.LevelOf(*member.pod, &unit));
  }
  const size_t first = victims_.size();
  std::vector<std::optional<VictimId>> ids(gang.members.size());
  for (size_t i = 0; i < gang.members.size(); ++i) {
    if (gang.members[i].state != Member::State::kPlaced) continue;
    ids[i] = AddMember(gang.members[i], priority);
    victims_.back().essential = gang.members[i].essential;
    victims_.back().seniority = std::max<int64_t>(std::ssize(gang.members) - 1 - gang.members[i].rank, 0);
  }
  // In a reclaim the levels are not known before the members are added.
  const std::span members = std::span(victims_).subspan(first);
  if (policy_.reclaim != nullptr && !members.empty()) {
    const int32_t level =
        std::ranges::max(members, {}, [](const Victim& each) { return each.loss.level; }).loss.level;
    for (Victim& member : members) member.priority = level;
  }
  AddGroup(gang, gang.root, kNoGroup, ids);
}

void VictimPool::AddGroup(const Gang& gang, const Group& group, VictimGroupId parent,
                          std::span<const std::optional<VictimId>> ids) {
  using enum Group::Disruption;
  const auto id = static_cast<VictimGroupId>(groups_.size());
  const Quorum quorum = QuorumOf(gang, group);
  VictimGroup added{.parent = parent,
                    .root = id,
                    .falls_with = id,
                    .disruption = group.disruption,
                    .optional = group.optional,
                    .spare_members = quorum.placed - group.min_count,
                    .spare_groups = -group.min_groups};
  for (const MemberId member : group.members) {
    if (!ids[member]) continue;
    if (victims_[*ids[member]].leaving) {
      --added.spare_members;
    } else {
      victims_[*ids[member]].group = id;
      added.members.push_back(*ids[member]);
    }
  }
  added.met = quorum.shortfall <= 0 && added.spare_members >= 0;
  if (parent != kNoGroup) {
    VictimGroup& outer = groups_[parent];
    added.root = outer.root;
    // The slices of a serving group lose pods singly too.
    if (outer.disruption == kSingle && added.disruption == kDownToMinimum) added.disruption = kSingle;
    if (outer.disruption == kWhole || (outer.disruption == kDownToMinimum && !added.optional))
      added.falls_with = outer.falls_with;
    if (added.optional && added.met) ++outer.spare_groups;
  }
  groups_.push_back(std::move(added));
  for (const Group& subgroup : group.subgroups) AddGroup(gang, subgroup, id, ids);
}

std::vector<RunningPod> VictimPool::RunningPodsOf(std::span<const VictimId> ids) const {
  std::vector<RunningPod> running_pods;
  running_pods.reserve(ids.size());
  for (const VictimId id : ids) {
    if (victims_[id].node) running_pods.push_back({victims_[id].pod, *victims_[id].node});
  }
  return running_pods;
}

}  // namespace muster
