#include "framework/placement/gang/later_stages.h"

#include <algorithm>
#include <string_view>

#include <absl/container/flat_hash_map.h>

#include "base/text.h"
#include "framework/holds/stage_room.h"
#include "framework/placement/gang/group_search.h"

namespace muster {
namespace {

// A stage needs all its members, so its groups keep only their topology.
void DropMinimums(Group& group) {
  group.min_count = 0;
  group.min_groups = 0;
  group.optional = false;
  for (Group& subgroup : group.subgroups) DropMinimums(subgroup);
}

}  // namespace

void StageTrial::Apply(Trial& trial) const {
  for (const auto& [pod, node] : finished) trial.RemovePod(*pod, node);
  for (const auto& [pod, node] : planned) trial.AddPod(pod, node);
}

std::shared_ptr<StageTrial> LaterStages::Extend(Plan& plan) {
  planned_.assign(gang_.members.size(), {});
  Note(plan);
  int stages = 1;
  for (const Member& member : gang_.members) {
    if (member.state == Member::State::kLaterStage) stages = std::max(stages, member.stages.first + 1);
    if (member.state != Member::State::kPlaced) continue;
    if (const std::optional<NodeId> node = context_.cluster.Find(member.node)) own_nodes_.Add(*node);
  }

  std::shared_ptr<StageTrial> failed;
  for (int stage = 1; stage < stages && !failed; ++stage) {
    const std::shared_ptr<StageTrial> trial = TrialOf(stage, stage);
    if (trial->unit.needed == 0) continue;
    const Plan found = Place(*trial);
    Note(found);
    if (found.empty()) failed = trial;
  }

  std::vector<StagedPod> pods;
  for (int stage = 0; stage < stages; ++stage) {
    for (const MemberId id : gang_.root.members) {
      const Member& member = gang_.members[id];
      if (member.stages.first != stage) continue;
      if (const auto& [pod, node] = planned_[id]; pod) {
        pods.push_back({pod, context_.cluster.node(node).name, member.stages});
      } else if (member.state == Member::State::kPlaced) {
        pods.push_back({member.pod, member.node, member.stages});
      }
    }
  }
  for (StagedPod& each : ExcessOfLaterStages(pods)) {
    plan.push_back({.pod = std::move(each.pod),
                    .node = context_.cluster.Find(each.node).value_or(NodeId{}),
                    .node_name = each.node,
                    .of_later_stage = true});
  }
  return failed;
}

std::shared_ptr<const Seats> LaterStages::SeatsAround(int stage) {
  planned_.assign(gang_.members.size(), {});
  const Plan plan = Place(*TrialOf(stage, 0));
  if (plan.empty()) return nullptr;
  Note(plan);
  auto seats = std::make_shared<Seats>();
  for (const MemberId id : gang_.root.members) {
    if (planned_[id].first) seats->emplace(id, planned_[id].second);
  }
  return seats;
}

std::shared_ptr<StageTrial> LaterStages::TrialOf(int stage, int from) const {
  using enum Member::State;
  const ClusterState& cluster = context_.cluster;
  auto trial = std::make_shared<StageTrial>(
      StageTrial{.number = stage,
                 .unit = {.key = unit_.key, .ready = unit_.ready, .needed = 0, .priority = unit_.priority},
                 .gang = gang_});
  Group& root = trial->gang.root;
  DropMinimums(root);
  root.name = Cat("stage ", stage + 1);
  for (const MemberId id : root.members) {
    Member& member = trial->gang.members[id];
    const bool alive = member.stages.Contains(stage);
    if (member.state == kPlaced && !alive) {
      // The cluster may have another copy of the pod, such as that of its hold.
      if (const std::optional<NodeId> node = cluster.Find(member.node)) {
        const auto there = std::ranges::find(cluster.pods(*node), member.pod->uid, &Pod::uid);
        if (there != cluster.pods(*node).end()) trial->finished.emplace_back(*there, *node);
      }
      member.state = kLeaving;
    } else if (alive && planned_[id].first) {
      trial->planned.push_back(planned_[id]);
      member.state = kPlaced;
      member.node = cluster.node(planned_[id].second).name;
    } else if (alive && member.stages.first >= from && (member.state == kLaterStage || member.wants_node())) {
      member.state = kExpected;
      ++trial->unit.needed;
    } else if (member.state != kPlaced) {
      member.state = kLeaving;
    }
    root.min_count += member.state == kLeaving ? 0 : 1;
  }
  trial->unit.gang = trial->gang;
  context_.picker.CountSteps(gang_.members.size());
  return trial;
}

Plan LaterStages::Place(StageTrial& stage) {
  Trial trial(context_.cluster);
  stage.Apply(trial);
  auto seats = seats_ ? std::make_shared<Seats>(*seats_) : std::make_shared<Seats>();
  if (within_ != nullptr) own_nodes_.Intersect(*within_);
  if (!own_nodes_.empty()) {
    SearchContext greedy = context_;
    greedy.max_backtracking = 0;
    GroupSearch search(greedy, stage.unit, stage.gang);
    if (Plan plan = search.Run(&own_nodes_, seats); !plan.empty()) return plan;
    for (const auto& place : search.closest().places) seats->emplace(place.member, place.node);
  }
  GroupSearch search(context_, stage.unit, stage.gang);
  Plan plan = search.Run(within_, seats);
  stage.closest = std::move(search.closest());
  return plan;
}

void LaterStages::Note(const Plan& plan) {
  absl::flat_hash_map<std::string_view, const Assignment*> by_uid;
  for (const Assignment& each : plan) by_uid[each.pod->uid] = &each;
  for (const MemberId id : gang_.root.members) {
    const auto found = by_uid.find(gang_.members[id].pod->uid);
    if (found == by_uid.end()) continue;
    planned_[id] = {found->second->pod, found->second->node};
    own_nodes_.Add(found->second->node);
  }
}

}  // namespace muster
