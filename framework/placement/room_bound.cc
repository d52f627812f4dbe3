#include "framework/placement/room_bound.h"

#include <algorithm>

#include <absl/container/inlined_vector.h>

#include "framework/placement/node/prepared_pod.h"
#include "framework/plugin/queue_order.h"

namespace muster {
namespace {

// With more kinds of member, as when each is pinned to a node, counting costs as much as trying.
constexpr size_t kMaxKindsToBound = 16;

}  // namespace

std::optional<NodeSet> BoundAround(const Unit& unit, const Profile& profile, NodeId node) {
  for (const auto& hook : profile.placement_generate) {
    if (auto bound = hook->BoundAround(unit, node)) return bound;
  }
  return std::nullopt;
}

const Symbol* RoomBound::OnlyQueueOf(const Question& question) {
  const Unit& unit = question.unit;
  const QuotaSlot& slot = *question.profile.quotas;
  // The highest level stands for pods that end by themselves.
  if (question.level == INT32_MIN || question.level == INT32_MAX || slot.active == nullptr ||
      CrossesQueues(unit))
    return nullptr;
  headroom_.FollowQueues(slot.membership_version,
                         [quotas = slot.active](const Pod& pod) { return quotas->QueueOf(pod); });
  return &unit.queue;
}

template <typename Visit>
void RoomBound::CountSlots(const Question& question, const UnitShape::Kind& kind, const NodeSet& nodes,
                           Visit visit) {
  if (!kind.nodes_matter) return;
  const Symbol* only_queue = OnlyQueueOf(question);
  absl::InlinedVector<Headroom::Column*, 4> columns;
  for (const ResourceAmount& need : kind.needs) columns.push_back(&headroom_.Of(need.name, question.level));
  nodes.ForEach([&](NodeId node) {
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i]->On(node, only_queue) < kind.needs[i].amount) return;
    }
    absl::InlinedVector<const Pod*, 4> promised;
    for (const Hold* hold : holds_.PromisedOn(cluster_.node(node).name)) {
      if (!(question.without_placeholders && hold->is_placeholder()) && hold->CountsAgainst(question.unit))
        promised.push_back(hold->pod.get());
    }
    int64_t slots = INT32_MAX;
    for (size_t i = 0; i < columns.size(); ++i) {
      int64_t free = columns[i]->On(node, only_queue);
      for (const Pod* pod : promised) free = std::max<int64_t>(free - TakenOf(*pod, kind.needs[i].name), 0);
      if (kind.needs[i].amount > 0) slots = std::min(slots, free / kind.needs[i].amount);
    }
    visit(node, slots);
  });
}

NodeSet RoomBound::OpenOf(const Question& question, const UnitShape::Kind& kind, NodeSet nodes) {
  for (const ResourceAmount& need : kind.needs)
    nodes.Intersect(headroom_.Of(need.name, question.level).Open());
  return nodes;
}

NodeSet RoomBound::WithRoom(const Question& question, const NodeSet& nodes, bool* but_for_holds) {
  NodeSet with_room;
  for (const UnitShape::Kind& kind : question.shape.kinds) {
    CountSlots(question, kind, nodes, [&](NodeId node, int64_t slots) {
      if (but_for_holds != nullptr) *but_for_holds = true;
      if (slots > 0) with_room.Add(node);
    });
  }
  return with_room;
}

void RoomBound::KeepSufficient(const Question& question, NodeSet& nodes,
                               absl::FunctionRef<bool(const NodeSet*)> is_enough) {
  if (question.unit.needed <= 1 || question.shape.kinds.size() > kMaxKindsToBound) return;
  NodeSet seen;
  NodeSet sufficient;
  nodes.ForEach([&](NodeId node) {
    if (seen.Contains(node)) return;
    const std::optional<NodeSet> bound = BoundAround(question.unit, question.profile, node);
    const NodeSet area = bound ? *bound : NodeSet(cluster_.nodes());
    seen.Unite(area);
    if (is_enough(bound ? &area : nullptr) || MayHoldEnough(question, area)) sufficient.Unite(area);
  });
  nodes.Intersect(sufficient);
}

NodeSet RoomBound::Open(const Question& question) {
  if (question.shape.kinds.size() > kMaxKindsToBound) return NodeSet(cluster_.nodes());
  NodeSet open;
  for (const UnitShape::Kind& kind : question.shape.kinds)
    open.Unite(OpenOf(question, kind, NodeSet(cluster_.nodes())));
  return open;
}

bool RoomBound::MayFit(const Question& question) {
  if (question.shape.kinds.size() > kMaxKindsToBound) return true;
  NodeSet nodes = WithRoom(question, Open(question));
  KeepSufficient(question, nodes, [](const NodeSet* /*bound*/) { return false; });
  return !nodes.empty();
}

bool RoomBound::MayHoldEnough(const Question& question, const NodeSet& area) {
  const auto members_that_fit = [&](bool ask_filters) {
    int64_t members = 0;
    for (const UnitShape::Kind& kind : question.shape.kinds) {
      NodeSet nodes = OpenOf(question, kind, area);
      if (ask_filters) PreparedPod(*kind.sample, question.profile, cluster_).Filter(Scope::kStatic, nodes);
      int64_t slots = 0;
      CountSlots(question, kind, nodes, [&](NodeId /*node*/, int64_t more) { slots += more; });
      members += std::min(slots, kind.count);
    }
    return static_cast<size_t>(members);
  };
  return members_that_fit(false) >= question.unit.needed && members_that_fit(true) >= question.unit.needed;
}

}  // namespace muster
