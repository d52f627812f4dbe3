#include "plugins/gang/admission/held_room.h"

#include <algorithm>

#include "framework/plugin/scheduler_internals.h"

namespace muster::gang {

HeldRoom::HeldRoom(PluginHost& host, std::string workload_key, NodesBySet nodes)
    : ledger_(host.internals().holds()),
      cluster_(host.cluster()),
      workload_key_(std::move(workload_key)),
      nodes_(std::move(nodes)) {}

void HeldRoom::Take(const Unit& unit, const Plan& plan, const StandIns& stand_ins) {
  HoldUpdate update = PlaceholderHolds(unit, Hold::Purpose::kAdmission, plan);
  // Once its pods run, no priority may evict them either.
  for (Hold& hold : update.holds) hold.priority = INT32_MAX;
  ledger_.Replace(update.owner, update.purpose, std::move(update.holds));

  absl::flat_hash_map<std::string_view, Symbol> by_name;
  for (const Assignment& each : plan) by_name[each.pod->name] = each.node_name;
  nodes_.clear();
  for (const Member& member : stand_ins.members) {
    if (const auto node = by_name.find(member.pod->name); node != by_name.end())
      nodes_[PodSetOf(*member.pod)].push_back(node->second);
  }
  NoteVersions();
}

void HeldRoom::NoteVersions() {
  versions_.emplace();
  for (const auto& [set, names] : nodes_) {
    for (const Symbol& name : names) {
      if (const std::optional<NodeId> node = cluster_.Find(name))
        (*versions_)[name] = cluster_.version(*node);
    }
  }
}

bool HeldRoom::IsInDoubt() const {
  return !versions_ || std::ranges::any_of(*versions_, [&](const auto& each) {
    const std::optional<NodeId> node = cluster_.Find(each.first);
    return !node || cluster_.version(*node) != each.second;
  });
}

absl::flat_hash_map<std::string, Symbol> HeldRoom::SeatsOf(const StandIns& stand_ins) const {
  absl::flat_hash_map<std::string, Symbol> seats;
  std::map<std::string_view, size_t> seated;
  for (const Member& member : stand_ins.members) {
    const auto names = nodes_.find(PodSetOf(*member.pod));
    if (names != nodes_.end() && seated[names->first] < names->second.size())
      seats[member.pod->name] = names->second[seated[names->first]++];
  }
  return seats;
}

void HeldRoom::Shrink(const KueueWorkload& workload, std::span<const PodPtr> placed) {
  for (const KueuePodSet& set : workload.sets) {
    std::vector<Symbol>& names = nodes_[set.name];
    absl::flat_hash_map<Symbol, int64_t> taken;
    int64_t excess = std::ssize(names) - PodsToRun(set);
    for (const PodPtr& pod : placed) {
      if (!IsInPodSet(*pod, set, workload.sets)) continue;
      const Hold* assumed = ledger_.Find(pod->uid);
      ++taken[assumed != nullptr ? assumed->node : pod->node_name];
      ++excess;
    }
    // The room that the pods have taken goes first, and then any.
    std::erase_if(names, [&](const Symbol& name) { return excess > 0 && taken[name]-- > 0 && excess-- > 0; });
    names.resize(std::ssize(names) - std::clamp<int64_t>(excess, 0, std::ssize(names)));
  }
  std::map<std::pair<std::string_view, std::string_view>, int64_t> kept;
  for (const auto& [set, names] : nodes_) {
    for (const Symbol& name : names) ++kept[{set, name.text()}];
  }
  for (const Hold& hold : ledger_.HoldsOf(UnitKeyOfWorkload(workload_key_), Hold::Purpose::kAdmission)) {
    const auto left = kept.find({PodSetOf(*hold.pod), hold.node.text()});
    if (left == kept.end() || left->second-- <= 0) ledger_.Release(hold.pod->uid);
  }
}

void HeldRoom::Release() { ledger_.Replace(UnitKeyOfWorkload(workload_key_), Hold::Purpose::kAdmission, {}); }

}  // namespace muster::gang
