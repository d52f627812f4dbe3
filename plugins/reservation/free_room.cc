#include "plugins/reservation/free_room.h"

#include <algorithm>
#include <map>

#include "framework/plugin/scheduler_internals.h"

namespace muster::reservation {
namespace {

// Members with equal keys can take each other's room.
std::string RoomKeyOf(const Pod& pod) {
  ShapeKey key;
  key.Add(pod.spec.requests.amounts, pod.spec.node_selector, pod.spec.node_affinity.required,
          pod.spec.tolerations);
  for (const PodVolume& volume : pod.spec.volumes) key.Add(volume.id);
  return key.bytes();
}

// Returns the assignments whose room no running pod has.
std::vector<const Assignment*> FreePartOf(const Target& target, const NodeSet& taken,
                                          const ClusterState& cluster) {
  absl::flat_hash_set<Symbol> blocked;
  for (const EndIndex::Entry& each : target.blockers) blocked.insert(each.pod->node_name);
  absl::flat_hash_map<std::pair<NodeId, Symbol>, int64_t> left;
  const auto left_of = [&](NodeId node, const Symbol& resource) -> int64_t& {
    const auto [entry, is_new] = left.try_emplace({node, resource});
    if (!is_new) return entry->second;
    entry->second = AmountOf(cluster.node(node).allocatable, resource);
    for (const PodPtr& pod : cluster.pods(node)) {
      if (!pod->promised || pod->starting)
        entry->second = std::max<int64_t>(entry->second - AmountOf(pod->spec.requests.amounts, resource), 0);
    }
    return entry->second;
  };
  std::vector<const Assignment*> free;
  for (const Assignment& each : target.assignments) {
    const PodSpec& spec = each.pod->spec;
    // Sums do not show who has a device or a port.
    const bool is_in_doubt =
        !each.pod->picks.empty() || !spec.host_ports.empty() || !spec.pod_affinity.empty();
    const auto is_left = [&](const ResourceAmount& need) {
      return (!each.pod->picks.empty() && IsExtendedResource(need.name)) ||
             left_of(each.node, need.name) >= need.amount;
    };
    if (each.of_later_stage || taken.Contains(each.node) ||
        (is_in_doubt && blocked.contains(each.node_name)) ||
        !std::ranges::all_of(spec.requests.amounts, is_left))
      continue;
    for (const ResourceAmount& need : spec.requests.amounts) left_of(each.node, need.name) -= need.amount;
    free.push_back(&each);
  }
  return free;
}

}  // namespace

void FreeRoom::Show(const Unit& unit, const Target& target, const NodeSet& taken, PluginHost& host) {
  // How many members of each kind have room on each node.
  absl::flat_hash_map<std::string, std::map<std::string, int64_t>> slots;
  for (const Assignment* each : FreePartOf(target, taken, host.cluster()))
    ++slots[RoomKeyOf(*each->pod)][each->node_name.text()];
  Shown wanted;
  // Look-alikes swap places from one plan to the next, so those that show a node already choose first.
  for (const bool stays : {true, false}) {
    for (const PodPtr& pod : slots.empty() ? std::span<const PodPtr>() : unit.ready) {
      const auto kind = wanted.contains(pod->uid) ? slots.end() : slots.find(RoomKeyOf(*pod));
      if (kind == slots.end()) continue;
      const auto earlier = shown_.find(pod->uid);
      const Symbol& own = earlier != shown_.end() ? earlier->second.second : pod->reserved_node;
      const auto slot = stays ? kind->second.find(own.text()) : kind->second.begin();
      if (slot == kind->second.end()) continue;
      wanted[pod->uid] = {pod, Symbol(slot->first)};
      if (--slot->second == 0) kind->second.erase(slot);
    }
  }
  Replace(std::move(wanted), host);
}

void FreeRoom::Replace(Shown wanted, PluginHost& host) {
  std::map<std::string, std::pair<const Pod*, Symbol>> changes;
  for (const auto& [uid, room] : shown_) {
    if (!wanted.contains(uid)) changes[uid] = {room.first.get(), Symbol()};
  }
  for (const auto& [uid, room] : wanted) {
    const auto earlier = shown_.find(uid);
    if (earlier == shown_.end() || earlier->second.second != room.second)
      changes[uid] = {room.first.get(), room.second};
  }
  for (const auto& [uid, change] : changes) host.internals().ShowReservedRoom(*change.first, change.second);
  shown_ = std::move(wanted);
}

}  // namespace muster::reservation
