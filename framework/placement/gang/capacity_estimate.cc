#include "framework/placement/gang/capacity_estimate.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>
#include <absl/numeric/int128.h>

namespace muster {
namespace {

// Lowers each amount in `least` to that in `other`.
void KeepLeast(ResourceList& least, const ResourceList& other) {
  for (ResourceAmount& request : least)
    request.amount = std::min(request.amount, AmountOf(other, request.name));
  std::erase_if(least, [](const ResourceAmount& request) { return request.amount == 0; });
}

}  // namespace

CapacityEstimate::CapacityEstimate(DraftPlan& draft, const NodePicker::Area& area,
                                   std::span<const MemberKind> kinds, std::span<const int64_t> left)
    : draft_(draft), kinds_(kinds), left_(left), capacities_(kinds.size()) {
  NodePicker& picker = draft.context().picker;
  NodeColumn<int64_t>& column = picker.Scratch(draft.context().cluster);
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    if (left[kind] == 0) continue;
    KindCapacity& capacity = capacities_[kind];
    PreparedPod prepared = draft.Prepare(kinds[kind].members.back());
    const NodeSet possible = picker.Room(prepared, area, column);
    possible.ForEach([&](NodeId node) {
      capacity.rooms.emplace_back(node, column[node]);
      capacity.total_room += column[node];
    });
    capacity.awaits_siblings = prepared.SiblingsCanHelp();
    capacity.open = possible;
    if (capacity.awaits_siblings) prepared.Filter(capacity.open);
    for (const auto& [hook, scope] : prepared.filters()) {
      if (scope != Scope::kDomain && scope != Scope::kNode) continue;
      possible.ForEach([&](NodeId node) { column[node] = 0; });
      hook->FilterDomains(prepared.ContextFor(hook.index), possible, column);
      const bool spans_nodes = scope == Scope::kDomain;
      auto& keys = spans_nodes ? capacity.domains : capacity.supply_keys;
      possible.ForEach([&](NodeId node) {
        if (spans_nodes || column[node] != 0) keys[node] = HashCombine(keys[node], column[node]);
      });
    }
    AddSharedChoices(kind, prepared);
    // Filling the per-node tables costs several times as much as a filter's pass.
    picker.CountSteps(4 * capacity.rooms.size());
  }
}

void CapacityEstimate::AddSharedChoices(size_t kind, PreparedPod& prepared) {
  KindCapacity& capacity = capacities_[kind];
  for (const Symbol& id : kinds_[kind].shared_choices) {
    for (const PreparedPod::FilterStage& stage : prepared.filters()) {
      const PodContext context = prepared.ContextFor(stage.hook.index);
      if (std::ranges::count(stage.hook->OpenChoices(context), id) == 0) continue;
      capacity.open.ForEach([&](NodeId node) {
        if (const uint64_t choice = stage.hook->ChoiceOn(context, id, node); choice != 0)
          capacity.domains[node] = HashCombine(capacity.domains[node], choice);
      });
      draft_.context().picker.CountSteps(capacity.rooms.size());
    }
  }
}

bool CapacityEstimate::AllowsEachKind(const Minimums& minimums) const {
  Minimums at_best = minimums;
  for (size_t kind = 0; kind < kinds_.size(); ++kind) at_best.Count(kinds_[kind].minimum, MostOf(kind));
  return at_best.Unmet() == nullptr;
}

bool CapacityEstimate::AllowsKindsTogether(int64_t needed) const {
  const SearchContext& context = draft_.context();
  NodeColumn<int64_t>& room = context.picker.Scratch(context.cluster);
  int64_t others = 0;
  for (size_t kind = 0; kind < kinds_.size(); ++kind) others += MostOf(kind);
  Pod least;
  NodeSet nodes;
  // The kinds come largest first, so each prefix is a set of pods that are all at least of some size.
  for (size_t kind = 0; kind < kinds_.size(); ++kind) {
    const ResourceList& requests = draft_.pod(kinds_[kind].members[0]).spec.requests.amounts;
    if (kind == 0) least.spec.requests.amounts = requests;
    KeepLeast(least.spec.requests.amounts, requests);
    others -= MostOf(kind);
    NodeSet possible;
    for (const auto& [node, count] : capacities_[kind].rooms) possible.Add(node);
    nodes.Unite(possible);
    if (kind == 0) continue;
    PreparedPod prepared(least, context.profile, context.cluster);
    if (!prepared.verdict().passed()) return true;
    prepared.LimitRoom(nodes, room);
    context.picker.CountSteps(nodes.Count());
    int64_t together = 0;
    nodes.ForEach([&](NodeId node) { together += room[node]; });
    if (together + others < needed) return false;
  }
  return true;
}

absl::flat_hash_map<NodeId, uint64_t> CapacityEstimate::Signatures() const {
  absl::flat_hash_map<NodeId, uint64_t> signatures;
  // The most that the members could take of each resource on each node.
  absl::flat_hash_map<Symbol, absl::flat_hash_map<NodeId, absl::int128>> demands;
  for (size_t kind = 0; kind < kinds_.size(); ++kind) {
    const KindCapacity& capacity = capacities_[kind];
    ResourceList requests = draft_.pod(kinds_[kind].members[0]).spec.requests.amounts;
    requests.push_back({PodsResource(), 1});
    for (const auto& [node, room] : capacity.rooms) {
      const int64_t most = std::min(room, left_[kind]);
      const auto domain = capacity.domains.find(node);
      uint64_t& signature = signatures[node];
      signature =
          HashCombine(HashCombine(HashCombine(signature, kind), most), capacity.open.Contains(node) ? 1 : 0);
      if (domain != capacity.domains.end()) signature = HashCombine(signature, domain->second);
      if (const auto supply = capacity.supply_keys.find(node); supply != capacity.supply_keys.end())
        signature = HashCombine(signature, supply->second);
      for (const auto& [name, amount] : requests) demands[name][node] += absl::int128(most) * amount;
    }
  }
  // Only a resource that the members could run out of sets a node apart. A sum, so the order does not matter.
  for (const auto& [name, by_node] : demands) {
    const ResourceColumn& column = draft_.context().cluster.resources()[name];
    for (const auto& [node, demand] : by_node) {
      if (column.Free(node) < demand) signatures[node] += HashCombine(name.id(), column.Free(node));
    }
  }
  return signatures;
}

std::vector<NodeId> CapacityEstimate::DistinctNodes(
    size_t kind, const absl::flat_hash_map<NodeId, uint64_t>& occupants) const {
  if (signatures_.empty()) signatures_ = Signatures();
  const ClusterState& cluster = draft_.context().cluster;
  std::vector<std::tuple<int64_t, uint32_t, NodeId>> ranked;
  for (const auto& [node, room] : capacities_[kind].rooms) {
    if (capacities_[kind].open.Contains(node)) ranked.emplace_back(room, ~cluster.tie_break(node), node);
  }
  std::ranges::sort(ranked);
  draft_.context().picker.CountSteps(4 * ranked.size());
  std::vector<NodeId> nodes;
  absl::flat_hash_set<uint64_t> seen;
  for (const auto& [room, tie_break, node] : ranked) {
    const auto occupied = occupants.find(node);
    if (seen.insert(HashCombine(signatures_.at(node), occupied == occupants.end() ? 0 : occupied->second))
            .second)
      nodes.push_back(node);
  }
  return nodes;
}

}  // namespace muster
