#include "framework/queue/offer_check.h"

#include <algorithm>

#include "framework/placement/node/prepared_pod.h"

namespace muster {
namespace {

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

OfferCheck::Answer OfferCheck::Run(const Waiter& waiter, const Offer& offer) {
  if (!waiter.shape.nodes_can_help) return Answer::kUseless;
  const Unit& unit = waiter.unit;
  RoomBound::Question question{unit, waiter.profile, waiter.shape};
  bool awaits_victims = false;
  for (const auto& hook : waiter.profile.post_filter) {
    const PostFilterPlugin::Outlook outlook = hook->OutlookOf(unit);
    question.level = std::max(question.level, outlook.clears_below);
    awaits_victims = awaits_victims || outlook.awaits_victims;
  }
  const bool minds_promises = waiter.shape.has_promises && !awaits_victims;
  // A later stage also has the room of the members that end before it, which no sum here counts.
  if ((minds_promises && HasPromiseOn(unit, offer.nodes)) || (unit.has_later_stages && !unit.placed.empty()))
    return Answer::kWorthTrying;

  bool may_alter_message =
      offer.has_remade_node && std::ranges::any_of(waiter.shape.kinds, &UnitShape::Kind::nodes_matter);
  NodeSet nodes = bound_.WithRoom(question, offer.nodes, &may_alter_message);
  if (nodes.empty() && !may_alter_message) return Answer::kNoRoom;
  if (waiter.shape.is_signed) {
    // Where a gang holds room already, any more brings its start nearer.
    bound_.KeepSufficient(question, nodes, [&](const NodeSet* bound) {
      return minds_promises && (bound == nullptr || HasPromiseOn(unit, *bound));
    });
  }
  if (nodes.empty()) return may_alter_message && !awaits_victims ? Answer::kTooLittle : Answer::kUseless;
  return AskFilters(waiter, question.level, nodes);
}

bool OfferCheck::HasPromiseOn(const Unit& unit, const NodeSet& nodes) const {
  const auto is_promised = [&](NodeId node) {
    return std::ranges::count(holds_.PromisedOn(cluster_.node(node).name), unit.key, &Hold::owner) > 0;
  };
  return !nodes.Where(is_promised).empty();
}

OfferCheck::Answer OfferCheck::AskFilters(const Waiter& waiter, int32_t level, const NodeSet& nodes) {
  const Unit& unit = waiter.unit;
  Trial trial(cluster_);
  if (waiter.shape.MindsOtherNodes()) {
    holds_.LiftFor(unit, trial);
  } else {
    holds_.LiftFor(unit, nodes, trial);
  }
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
