#include "plugins/topology/search/domain_capacity.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace muster::topology {
namespace {

// Keeps the sums far from overflow where no filter sets a limit.
constexpr int64_t kMaxRoomOnNode = int64_t{1} << 20;
// Beyond this many evaluations of a node, further kinds of member are assumed to fit anywhere.
constexpr size_t kMaxCountingSteps = 2'000'000;
constexpr size_t kMinKindsCounted = 8;

// Chooses the resource by which to compare sizes. Empty means the number of ResourceClaims.
Symbol MeasureOf(const Gang& gang, const std::vector<std::vector<MemberId>>& kinds) {
  bool has_claims = false;
  bool has_cpu = false;
  for (const std::vector<MemberId>& kind : kinds) {
    const PodSpec& spec = gang.members[kind[0]].pod->spec;
    for (const ResourceAmount& request : spec.requests.amounts) {
      if (IsExtendedResource(request.name)) return request.name;
      has_cpu = has_cpu || request.name == CpuResource();
    }
    has_claims = has_claims || !spec.resource_claims.empty();
  }
  return has_claims ? Symbol() : has_cpu ? CpuResource() : MemoryResource();
}

double SizeBy(const Symbol& measure, const Pod& pod) {
  return static_cast<double>(measure.empty() ? std::ssize(pod.spec.resource_claims)
                                             : AmountOf(pod.spec.requests.amounts, measure));
}

// Returns the size whose members together request the most.
double SlotSize(const Gang& gang, const std::vector<std::vector<MemberId>>& kinds, const Symbol& measure) {
  std::map<double, double> totals;
  for (const std::vector<MemberId>& kind : kinds) {
    const double size = SizeBy(measure, *gang.members[kind[0]].pod);
    totals[size] += size * static_cast<double>(kind.size());
  }
  const auto weight = [](const auto& entry) { return std::pair(entry.second, entry.first); };
  return std::ranges::max_element(totals, {}, weight)->first;
}

void AssignSlots(const Gang& gang, double slot_size, DomainCapacity& capacity) {
  std::ranges::sort(capacity.pending, {}, [&](const DomainCapacity::Pending& each) {
    return std::pair(gang.members[each.member].rank, each.member);
  });
  double taken = 0;
  for (DomainCapacity::Pending& each : capacity.pending) {
    each.slot = static_cast<int64_t>(taken);
    const double size = SizeBy(capacity.measure, *gang.members[each.member].pod);
    taken += slot_size == 0 ? 1 : size / slot_size;
  }
  capacity.slots = std::max<int64_t>(std::llround(taken), 1);
  for (DomainCapacity::Pending& each : capacity.pending) each.slot = std::min(each.slot, capacity.slots - 1);
}

}  // namespace

DomainCapacity::DomainCapacity(PlacementSearch& search, const DomainTree& tree, const NodeSet* within)
    : leaf_room(tree.size()), fit(tree.size()) {
  const Gang& gang = search.gang();
  std::vector<std::vector<MemberId>> kinds = search.LookAlikes();
  std::ranges::sort(kinds, {}, [](const auto& kind) { return std::pair(-std::ssize(kind), kind[0]); });
  for (const std::vector<MemberId>& kind : kinds) {
    for (const MemberId member : kind) pending.push_back({member});
  }
  measure = MeasureOf(gang, kinds);
  const double slot_size = SlotSize(gang, kinds, measure);
  AssignSlots(gang, slot_size, *this);

  NodeSet area = tree[DomainTree::kRoot].nodes;
  if (search.parent().nodes) area.Intersect(*search.parent().nodes);
  if (within != nullptr) area.Intersect(*within);
  const size_t counted =
      std::min(kinds.size(), std::max(kMinKindsCounted, kMaxCountingSteps / (area.Count() + tree.size())));
  node_room.Grow(search.cluster().slots());
  NodeColumn<int64_t> room;
  room.Grow(search.cluster().slots());
  int64_t uncounted = std::ssize(pending);
  for (const std::vector<MemberId>& kind : std::span(kinds).first(counted)) {
    const Pod& sample = *gang.members[kind[0]].pod;
    const bool is_slot = SizeBy(measure, sample) == slot_size;
    std::vector<int64_t> kind_room(tree.size());
    search.Room(sample, &area, room).ForEach([&](NodeId node) {
      const int64_t pods = std::min(room[node], kMaxRoomOnNode);
      const DomainId leaf = tree.LeafOf(node);
      kind_room[leaf] += pods;
      if (is_slot && pods > node_room[node]) leaf_room[leaf] += pods - std::exchange(node_room[node], pods);
    });
    tree.SumUp(kind_room);
    for (size_t id = 0; id < tree.size(); ++id) fit[id] += std::min<int64_t>(kind_room[id], std::ssize(kind));
    uncounted -= std::ssize(kind);
  }
  for (int64_t& members : fit) members += uncounted;
}

}  // namespace muster::topology
