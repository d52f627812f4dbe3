#include "framework/queue/offer_check.h"

#include <algorithm>

#include <absl/container/inlined_vector.h>

#include "framework/placement/node/prepared_pod.h"

namespace muster {
namespace {

// With more kinds of member, as when each is pinned to a node, counting costs as much as trying.
constexpr size_t kMaxKindsToCountSlotsFor = 16;

std::optional<NodeSet> BoundAround(const OfferCheck::Waiter& waiter, NodeId node) {
  for (const auto& hook : waiter.profile.placement_generate) {
    if (auto bound = hook->BoundAround(waiter.unit, node)) return bound;
  }
  return std::nullopt;
}

bool IsOutdated(const OfferCheck::Waiter& waiter, const UnitShape::Kind& kind, PreparedPod& sample,
                NodeSet nodes) {
  Diagnosis diagnosis;
  sample.Filter(nodes, &diagnosis);
  const auto awaited = [&](size_t plugin) { return std::ranges::count(waiter.awaited_plugins, plugin) > 0; };
  // Another plugin rejects the pod now, so the unit must listen to that plugin's hints.
  if (!std::ranges::all_of(diagnosis.rejecting_plugins, awaited)) return true;
  // Something has set the unit apart from the others, such as a new pod that avoids it.
  return waiter.speaks_for_others && !(sample.filters_shareable() && sample.filter_key() == kind.filter_key);
}

}  // namespace

template <typename Visit>
void OfferCheck::CountSlots(const Unit& unit, const UnitShape::Kind& kind, int32_t level,
                            const NodeSet& nodes, Visit visit) {
  if (!kind.nodes_matter) return;
  absl::InlinedVector<Headroom::Column*, 4> columns;
  for (const ResourceAmount& need : kind.needs) columns.push_back(&headroom_.Of(need.name, level));
  nodes.ForEach([&](NodeId node) {
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i]->On(node) < kind.needs[i].amount) return;
    }
    absl::InlinedVector<const Pod*, 4> promised;
    for (const Hold* hold : holds_.PromisedOn(cluster_.node(node).name)) {
      if (hold->CountsAgainst(unit)) promised.push_back(hold->pod.get());
    }
    int64_t slots = INT32_MAX;
    for (size_t i = 0; i < columns.size(); ++i) {
      int64_t free = columns[i]->On(node);
      for (const Pod* pod : promised) free = std::max<int64_t>(free - TakenOf(*pod, kind.needs[i].name), 0);
      if (kind.needs[i].amount > 0) slots = std::min(slots, free / kind.needs[i].amount);
    }
    if (slots > 0) visit(node, slots);
  });
}

OfferCheck::Answer OfferCheck::Run(const Waiter& waiter, const Offer& offer) {
  const Unit& unit = waiter.unit;
  // A later stage also has the room of the members that end before it, which no sum here counts.
  if (HasPromiseOn(waiter, offer.nodes) || (unit.has_later_stages && !unit.placed.empty()))
    return Answer::kWorthTrying;
  int32_t level = INT32_MIN;
  for (const auto& hook : waiter.profile.post_filter) level = std::max(level, hook->EvictsBelow(unit));

  NodeSet nodes;
  for (const UnitShape::Kind& kind : waiter.shape.kinds)
    CountSlots(unit, kind, level, offer.nodes, [&](NodeId node, int64_t /*slots*/) { nodes.Add(node); });
  if (nodes.empty()) return Answer::kUseless;
  if (unit.needed > 1 && waiter.shape.is_signed && !offer.has_new_node &&
      waiter.shape.kinds.size() <= kMaxKindsToCountSlotsFor) {
    KeepSufficient(waiter, level, nodes);
    if (nodes.empty()) return Answer::kTooLittle;
  }
  return AskFilters(waiter, level, nodes);
}

bool OfferCheck::HasPromiseOn(const Waiter& waiter, const NodeSet& nodes) const {
  if (!waiter.shape.has_promises) return false;
  const auto is_promised = [&](NodeId node) {
    return std::ranges::count(holds_.PromisedOn(cluster_.node(node).name), waiter.unit.key, &Hold::owner) > 0;
  };
  return !nodes.Where(is_promised).empty();
}

void OfferCheck::KeepSufficient(const Waiter& waiter, int32_t level, NodeSet& nodes) {
  NodeSet seen;
  NodeSet sufficient;
  nodes.ForEach([&](NodeId node) {
    if (seen.Contains(node)) return;
    const std::optional<NodeSet> bound = BoundAround(waiter, node);
    const NodeSet area = bound ? *bound : NodeSet(cluster_.nodes());
    seen.Unite(area);
    // Where a gang holds room already, any more brings its start nearer.
    if ((bound ? HasPromiseOn(waiter, area) : waiter.shape.has_promises) ||
        MayHoldEnough(waiter, level, area))
      sufficient.Unite(area);
  });
  nodes.Intersect(sufficient);
}

bool OfferCheck::MayHoldEnough(const Waiter& waiter, int32_t level, const NodeSet& area) {
  const auto members_that_fit = [&](bool ask_filters) {
    int64_t members = 0;
    for (const UnitShape::Kind& kind : waiter.shape.kinds) {
      NodeSet nodes = area;
      for (const ResourceAmount& need : kind.needs) nodes.Intersect(headroom_.Of(need.name, level).Open());
      if (ask_filters) PreparedPod(*kind.sample, waiter.profile, cluster_).Filter(Scope::kStatic, nodes);
      int64_t slots = 0;
      CountSlots(waiter.unit, kind, level, nodes, [&](NodeId /*node*/, int64_t more) { slots += more; });
      members += std::min(slots, kind.count);
    }
    return static_cast<size_t>(members);
  };
  return members_that_fit(false) >= waiter.unit.needed && members_that_fit(true) >= waiter.unit.needed;
}

OfferCheck::Answer OfferCheck::AskFilters(const Waiter& waiter, int32_t level, const NodeSet& nodes) {
  const Unit& unit = waiter.unit;
  Trial trial(cluster_);
  holds_.LiftFor(unit, trial);
  const size_t with_victims = trial.Checkpoint();
  nodes.ForEach([&](NodeId node) {
    for (size_t i = cluster_.pods(node).size(); i-- > 0;) {
      if (const Pod& pod = *cluster_.pods(node)[i]; !pod.promised && pod.spec.priority < level)
        trial.RemovePod(pod, node);
    }
  });
  // Evictions may also lift a rule that spans nodes.
  const bool evicts = trial.Checkpoint() > with_victims || (unit.gang && level != INT32_MIN);
  Answer answer = Answer::kUseless;
  for (const UnitShape::Kind& kind : waiter.shape.kinds) {
    if (!kind.nodes_matter) continue;
    PreparedPod sample(*kind.sample, waiter.profile, cluster_);
    NodeSet passing = nodes;
    if (evicts && sample.verdict().code != Verdict::Code::kUnresolvable) {
      sample.Filter(Scope::kStatic, passing);
      sample.Filter(Scope::kNode, passing);
    } else if (unit.gang) {
      sample.ApplyPermanentFilters(passing);
    } else {
      sample.Filter(passing);
    }
    if (!passing.empty()) return Answer::kWorthTrying;
    if (IsOutdated(waiter, kind, sample, nodes)) answer = Answer::kOutdated;
  }
  return answer;
}

}  // namespace muster
