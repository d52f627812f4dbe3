#include "plugins/reservation/search/drain_count.h"

#include <algorithm>

namespace muster::reservation {
namespace {

constexpr size_t kMaxKindsToDrainFor = 8;

bool AreAlike(const PodSpec& a, const PodSpec& b) {
  return a.requests.amounts == b.requests.amounts && a.node_selector == b.node_selector &&
         a.node_affinity == b.node_affinity && a.tolerations == b.tolerations && a.volumes == b.volumes;
}

}  // namespace

std::optional<DrainCount> DrainCount::For(const Unit& unit, WhatIf& what_if) {
  if (!unit.gang) return DrainCount(1, what_if, {{unit.ready[0].get(), 1}});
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
    : needed_(needed), what_if_(&what_if), kinds_(std::move(kinds)) {
  for (Kind& kind : kinds_) {
    kind.suitable = what_if.SuitableFor(*kind.sample);
    for (const ResourceAmount& need : what_if.NeedsOf(*kind.sample)) {
      const auto index = static_cast<size_t>(std::ranges::find(resources_, need.name) - resources_.begin());
      if (index == resources_.size()) resources_.push_back(need.name);
      kind.needs.resize(resources_.size());
      kind.needs[index] = need.amount;
      const NodeColumn<int64_t>& allocatable = what_if.cluster().resources()[need.name].allocatable;
      kind.suitable.RemoveIf([&](NodeId node) { return allocatable[node] < need.amount; });
    }
    suitable_.Unite(kind.suitable);
  }
}

NodeSet DrainCount::Open(Headroom& headroom, int32_t priority) const {
  NodeSet open;
  for (const Kind& kind : kinds_) {
    NodeSet nodes = kind.suitable;
    for (size_t i = 0; i < kind.needs.size(); ++i) {
      if (kind.needs[i] > 0) nodes.Intersect(headroom.Of(resources_[i], priority).Open());
    }
    open.Unite(nodes);
  }
  return open;
}

bool DrainCount::Include(NodeId node) {
  const auto [room, is_new] = rooms_.try_emplace(node);
  if (!is_new) return false;
  for (const Symbol& resource : resources_) {
    const ResourceColumn& column = what_if_->cluster().resources()[resource];
    room->second.free.push_back(column.allocatable[node] - column.requested.exact(node));
  }
  room->second.slots.resize(kinds_.size());
  changed_.push_back(node);
  return true;
}

void DrainCount::CountPod(const Pod& pod, NodeId node, int sign) {
  Room& room = rooms_.at(node);
  for (size_t i = 0; i < resources_.size(); ++i)
    room.free[i] -= absl::int128(TakenOf(pod, resources_[i])) * sign;
  changed_.push_back(node);
}

void DrainCount::CountClosure(NodeId node, int sign) {
  rooms_.at(node).closures += sign;
  changed_.push_back(node);
}

DrainCount::Bound* DrainCount::Recount(NodeId node, int64_t time) {
  Room& room = rooms_.at(node);
  Bound* bound = nullptr;
  for (size_t k = 0; k < kinds_.size(); ++k) {
    const Kind& kind = kinds_[k];
    int64_t slots = room.closures == 0 ? kind.count : 0;
    for (size_t i = 0; i < kind.needs.size(); ++i) {
      const auto free = static_cast<int64_t>(std::clamp<absl::int128>(room.free[i], 0, kMaxAmount));
      if (kind.needs[i] > 0) slots = std::min(slots, free / kind.needs[i]);
    }
    if (slots == room.slots[k] || !kind.suitable.Contains(node)) continue;
    bound = BoundOf(node);
    if (bound == nullptr) return nullptr;
    bound->slots[k] += slots - std::exchange(room.slots[k], slots);
    room.since = time;
    if (!std::exchange(room.is_listed, true)) bound->nodes.push_back(node);
  }
  return bound;
}

DrainCount::Bound* DrainCount::BoundOf(NodeId node) {
  if (is_unbounded_) return bounds_.back().get();
  if (const auto known = bound_of_.find(node); known != bound_of_.end()) return known->second;
  const std::optional<NodeSet> nodes = what_if_->BoundAround(node);
  if (nodes && nodes->empty()) return nullptr;
  Bound* bound = bounds_.emplace_back(std::make_unique<Bound>(Bound{Counts(kinds_.size())})).get();
  is_unbounded_ = !nodes;
  if (nodes) nodes->ForEach([&](NodeId each) { bound_of_.try_emplace(each, bound); });
  return bound;
}

bool DrainCount::IsEnough(const Counts& slots) const {
  int64_t members = 0;
  for (size_t k = 0; k < kinds_.size(); ++k) members += std::min(slots[k], kinds_[k].count);
  return std::cmp_greater_equal(members, needed_);
}

std::vector<NodeId> DrainCount::Settle(int64_t time) {
  absl::InlinedVector<const Bound*, 8> changed;
  for (const NodeId node : changed_) {
    if (const Bound* bound = Recount(node, time)) changed.push_back(bound);
  }
  changed_.clear();
  const Bound* const* enough =
      std::ranges::find_if(changed, [&](const Bound* each) { return IsEnough(each->slots); });
  if (enough == changed.end()) return {};
  std::vector<std::tuple<int64_t, uint32_t, NodeId>> helping;
  for (const NodeId node : (*enough)->nodes) {
    const Room& room = rooms_.at(node);
    if (std::ranges::max(room.slots) > 0)
      helping.emplace_back(room.since, what_if_->cluster().tie_break(node), node);
  }
  std::ranges::sort(helping, std::greater());
  std::vector<NodeId> nodes;
  nodes.reserve(helping.size());
  for (const auto& each : helping) nodes.push_back(std::get<NodeId>(each));
  return nodes;
}

NodeSet DrainCount::Fewest(std::span<const NodeId> nodes) const {
  Counts slots(kinds_.size());
  size_t taken = 0;
  for (; taken < nodes.size() && !IsEnough(slots); ++taken)
    std::ranges::transform(slots, rooms_.at(nodes[taken]).slots, slots.begin(), std::plus());
  return NodeSet(nodes.first(taken));
}

}  // namespace muster::reservation
