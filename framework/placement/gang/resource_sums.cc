#include "framework/placement/gang/resource_sums.h"

#include <algorithm>
#include <map>

#include <absl/numeric/int128.h>

namespace muster {

ResourceSums::ResourceSums(DraftPlan& draft, std::span<const MemberKind> kinds,
                           const CapacityEstimate& estimate)
    : draft_(draft), members_(kinds) {
  const ClusterState& cluster = draft.context().cluster;
  std::vector<ResourceList> needs;
  needs.reserve(kinds.size());
  std::vector<Symbol> resources;
  for (const MemberKind& kind : kinds) {
    for (const ResourceAmount& need : needs.emplace_back(draft.Prepare(kind.members[0]).Needs())) {
      if (std::ranges::count(resources, need.name) == 0) resources.push_back(need.name);
    }
  }
  std::map<NodeId, bin_packing::Amounts> rooms;
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    bin_packing::Kind& added =
        kinds_.emplace_back(bin_packing::Kind{.count = std::ssize(kinds[kind].members)});
    for (const Symbol& resource : resources) added.size.push_back(AmountOf(needs[kind], resource));
    for (const auto& [node, room] : estimate[kind].rooms)
      rooms.try_emplace(node, kinds.size()).first->second[kind] = room;
  }
  draft.context().picker.CountSteps(4 * rooms.size() * kinds.size());

  // The tightest nodes come first, since they have the fewest ways to be filled.
  std::map<std::pair<bin_packing::Amounts, bin_packing::Amounts>, std::vector<NodeId>> alike;
  for (auto& [node, most] : rooms) {
    bin_packing::Amounts free;
    free.reserve(resources.size());
    for (const Symbol& resource : resources)
      free.push_back(std::max<int64_t>(cluster.resources()[resource].Free(node), 0));
    alike[{std::move(most), std::move(free)}].push_back(node);
  }
  for (auto& [key, nodes] : alike) {
    bins_.push_back({key.second, key.first, std::ssize(nodes)});
    // Names keep the nodes of a rack together, and do not depend on the order in which nodes were seen.
    std::ranges::sort(nodes, {},
                      [&](NodeId node) { return std::string_view(cluster.node(node).name.text()); });
    nodes_.push_back(std::move(nodes));
  }
}

bool ResourceSums::Allow(int64_t needed) const {
  std::vector<bin_packing::Kind> smallest_first = kinds_;
  for (size_t resource = 0; resource < kinds_[0].size.size(); ++resource) {
    absl::int128 spare = 0;
    for (const bin_packing::Bins& bins : bins_) spare += absl::int128(bins.free[resource]) * bins.count;
    std::ranges::sort(smallest_first, {}, [&](const bin_packing::Kind& kind) { return kind.size[resource]; });
    int64_t left = needed;
    for (const bin_packing::Kind& kind : smallest_first) {
      const int64_t taken = std::clamp<int64_t>(left, 0, kind.count);
      spare -= absl::int128(kind.size[resource]) * taken;
      left -= taken;
    }
    if (spare < 0) return false;
  }
  return true;
}

Seats ResourceSums::Pack(int64_t needed) const {
  const bin_packing::Packing packing = bin_packing::Pack(kinds_, bins_);
  draft_.context().picker.CountSteps(packing.steps);
  Seats seats;
  if (packing.items < needed) return seats;
  std::vector<size_t> next_node(bins_.size());
  std::vector<size_t> next_member(kinds_.size());
  for (const bin_packing::Filling& filling : packing.fillings) {
    for (int64_t bin = 0; bin < filling.count; ++bin) {
      const NodeId node = nodes_[filling.bins][next_node[filling.bins]++];
      for (size_t kind = 0; kind < kinds_.size(); ++kind) {
        for (int64_t item = 0; item < filling.items[kind]; ++item)
          seats[members_[kind].members[next_member[kind]++]] = node;
      }
    }
  }
  return seats;
}

}  // namespace muster
