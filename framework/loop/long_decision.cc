#include "framework/loop/long_decision.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "framework/plugin/queue_order.h"

namespace muster {
namespace {

// Smaller gangs are decided in less than a slice, and are spared the cost of switching stacks.
constexpr uint64_t kStepsThatAMemberMayTake = 16'384;

}  // namespace

std::optional<Decision> LongDecision::Start(QueuedUnit& queued) {
  const Unit& unit = queued.unit;
  const Profile& profile = *queued.profile;
  if (paused_ != nullptr)
    return MayOvertake(queued) ? cycle_.Decide(unit, profile, {.only_if_it_fits = true})
                               : Decision{.undiagnosed = true};
  if (!unit.gang || unit.gang->members.size() * kStepsThatAMemberMayTake < steps_per_slice_)
    return cycle_.Decide(unit, profile);
  if (overtaken_ == unit.key) {
    overtaken_.clear();
    return cycle_.Decide(unit, profile);
  }
  if (slicer_.Start([&] { decision_ = cycle_.Decide(unit, profile, {.slicer = &slicer_}); }))
    return std::move(decision_);
  paused_ = &queued;
  return std::nullopt;
}

std::optional<Decision> LongDecision::Resume() {
  if (!slicer_.Resume()) return std::nullopt;
  paused_ = nullptr;
  return std::move(decision_);
}

void LongDecision::Abort() {
  slicer_.Abort();
  paused_ = nullptr;
  decision_ = {};
}

bool LongDecision::MayOvertake(const QueuedUnit& queued) const {
  const Profile& profile = *queued.profile;
  const auto takes_devices = [&](const PodPtr& pod) {
    return !pod->spec.resource_claims.empty() || profile.accelerators->TakenBy(*pod) > 0;
  };
  return QueueOrder(*profile.queue_sort)(queued.unit, paused_->unit) ||
         std::ranges::none_of(queued.unit.ready, takes_devices);
}

bool LongDecision::Stands(const QueuedUnit& queued, const Decision& decision, Journal::Position nodes_seen) {
  const auto is_as_it_was = [&](const PodPtr& pod) {
    const auto member = queued.members.find(pod->name);
    return member != queued.members.end() && member->second.pod->uid == pod->uid &&
           !member->second.pod->bound() && SameSchedulingInputs(*member->second.pod, *pod);
  };
  const Unit& unit = queued.unit;
  if (queued.members.size() != unit.ready.size() + unit.blocked.size() + unit.placed.size() ||
      !std::ranges::all_of(unit.ready, is_as_it_was))
    return false;
  const std::optional<Journal::Changes> later = cluster_.journal().Since(nodes_seen, cluster_.slots());
  NodeSet changed = later ? later->any : NodeSet(cluster_.nodes());
  changed.Unite(slicer_.changed_nodes());
  changed.Intersect(cluster_.nodes());
  // So much may have ended meanwhile that nobody need be evicted.
  if (!decision.victims.empty() && !changed.empty() && cycle_.MayFit(unit, *queued.profile) &&
      !cycle_.Decide(unit, *queued.profile, {.only_if_it_fits = true}).plan.empty())
    return false;
  if (NomineesStillFit(queued, decision, changed)) return true;
  overtaken_ = unit.key;
  return false;
}

bool LongDecision::NomineesStillFit(const QueuedUnit& queued, const Decision& decision,
                                    const NodeSet& changed) {
  Trial trial(cluster_);
  holds_.LiftFor(queued.unit, trial);
  absl::flat_hash_set<std::string_view> on_changed;
  changed.ForEach([&](NodeId node) {
    for (const PodPtr& pod : cluster_.pods(node)) on_changed.insert(pod->uid);
  });
  absl::flat_hash_set<std::string_view> victims;
  for (const std::vector<PodPtr>& group : decision.victims) {
    for (const PodPtr& victim : group) {
      if (on_changed.contains(victim->uid)) victims.insert(victim->uid);
    }
  }
  changed.ForEach([&](NodeId node) {
    for (size_t i = cluster_.pods(node).size(); i-- > 0;) {
      if (const Pod& pod = *cluster_.pods(node)[i]; victims.contains(pod.uid)) trial.RemovePod(pod, node);
    }
  });
  const auto fits = [&](const PodPtr& pod, const Symbol& name) {
    const std::optional<NodeId> node = cluster_.Find(name);
    if (!node) return name.empty();
    if (!changed.Contains(*node)) return true;
    NodeSet nodes(*node);
    PreparedPod(*pod, *queued.profile, cluster_).ApplyPermanentFilters(nodes);
    trial.AddPod(pod, *node);
    return !nodes.empty();
  };
  const auto holds_fit = [&](const HoldUpdate& update) {
    return update.purpose != Hold::Purpose::kPreemption ||
           std::ranges::all_of(update.holds, [&](const Hold& hold) { return fits(hold.pod, hold.node); });
  };
  return std::ranges::all_of(decision.nominations,
                             [&](const Nomination& each) { return fits(each.pod, each.node); }) &&
         std::ranges::all_of(decision.holds, holds_fit);
}

}  // namespace muster
