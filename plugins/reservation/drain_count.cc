#include "plugins/reservation/drain_count.h"

#include <algorithm>

#include "framework/cluster/headroom.h"

namespace muster::reservation {
namespace {

constexpr size_t kMaxKindsToDrainFor = 8;

bool AreAlike(const PodSpec& a, const PodSpec& b) {
  return a.requests.amounts == b.requests.amounts && a.node_selector == b.node_selector &&
         a.node_affinity == b.node_affinity && a.tolerations == b.tolerations && a.volumes == b.volumes;
}

}  // namespace

std::optional<DrainCount> DrainCount::For(const Unit& unit, WhatIf& what_if) {
  std::vector<Kind> kinds;
  for (const Member& member : unit.gang->members) {
    if (!member.wants_node()) continue;
    const auto known = std::ranges::find_if(
        kinds, [&](const Kind& kind) { return AreAlike(kind.sample->spec, member.pod->spec); });
    if (known == kinds.end() && kinds.size() == kMaxKindsToDrainFor) return std::nullopt;
    ++(known != kinds.end() ? *known : kinds.emplace_back(Kind{member.pod.get()})).count;
  }
  return DrainCount(unit.needed, what_if, std::move(kinds));
}

DrainCount::DrainCount(size_t needed, WhatIf& what_if, std::vector<Kind> kinds)
    : needed_(needed), what_if_(&what_if), kinds_(std::move(kinds)), slots_in_(1) {
  const ClusterState& cluster = what_if.cluster();
  for (Kind& kind : kinds_) {
    kind.suitable.Unite(what_if.SuitableFor(*kind.sample));
    kind.slots.Grow(cluster.slots());
    for (const auto& [resource, amount] : what_if.NeedsOf(*kind.sample)) {
      const auto index = static_cast<size_t>(std::ranges::find(resources_, resource) - resources_.begin());
      if (index == resources_.size()) resources_.push_back(resource);
      kind.needs.resize(resources_.size());
      kind.needs[index] = amount;
    }
  }
  const NodeSet nodes(cluster.nodes());
  for (const Symbol& resource : resources_) {
    const ResourceColumn& column = cluster.resources()[resource];
    free_.emplace_back().Grow(cluster.slots());
    nodes.ForEach([&](NodeId node) { free_.back()[node] = column.Free(node); });
  }
  bounds_.Grow(cluster.slots(), kNoBound);
  nodes.ForEach([&](NodeId node) { Recount(node); });
}

void DrainCount::End(const Pod& pod, NodeId node) {
  // The cluster's sums stop at a few times the greatest amount, so this one may too.
  for (size_t i = 0; i < resources_.size(); ++i)
    free_[i][node] = std::min(free_[i][node] + TakenOf(pod, resources_[i]), kMaxAmount);
  Recount(node);
}

void DrainCount::Recount(NodeId node) {
  for (size_t k = 0; k < kinds_.size(); ++k) {
    Kind& kind = kinds_[k];
    bool has_room = kind.suitable.Test(node);
    for (size_t i = 0; i < kind.needs.size() && has_room; ++i)
      has_room = kind.needs[i] == 0 || free_[i][node] >= kind.needs[i];
    if (!has_room) continue;
    int64_t slots = kind.count;
    for (size_t i = 0; i < kind.needs.size(); ++i) {
      if (kind.needs[i] > 0) slots = std::min(slots, free_[i][node] / kind.needs[i]);
    }
    const size_t bound = BoundOf(node);
    if (bound == kNoBound) return;
    std::vector<int64_t>& in_bound = slots_in_[bound];
    in_bound[k] += slots - std::exchange(kind.slots[node], slots);
    int64_t members = 0;
    for (size_t each = 0; each < kinds_.size(); ++each)
      members += std::min(in_bound[each], kinds_[each].count);
    if (!enough_ && std::cmp_greater_equal(members, needed_)) enough_ = bound;
  }
}

size_t DrainCount::BoundOf(NodeId node) {
  if (bounds_[node] != kNoBound) return bounds_[node];
  const std::optional<NodeSet> bound = what_if_->BoundAround(node);
  if (bound && bound->empty()) return kNoBound;
  (bound ? *bound : NodeSet(what_if_->cluster().nodes())).ForEach([&](NodeId each) {
    bounds_[each] = slots_in_.size();
  });
  slots_in_.emplace_back(kinds_.size());
  return bounds_[node];
}

bool DrainCount::Helps(NodeId node) const {
  return bounds_[node] == enough_ &&
         std::ranges::any_of(kinds_, [&](const Kind& kind) { return kind.slots[node] > 0; });
}

}  // namespace muster::reservation
