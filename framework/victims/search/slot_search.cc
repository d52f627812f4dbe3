#include "framework/victims/search/slot_search.h"

#include <algorithm>

namespace muster {
namespace {

// Pricing a move that breaks a gang visits the whole gang. From each of its nodes, that would be quadratic.
constexpr int kMaxOffersToBreakOneGroup = 4;
// What pricing a move costs for each victim on its node, in evaluations of one node.
constexpr uint64_t kStepsPerPricedVictim = 12;

}  // namespace

SlotSearch::SlotSearch(const ClusterState& cluster, const VictimPool& pool, VictimSet& chosen,
                       SlotMeter& meter, int32_t ceiling)
    : cluster_(cluster), pool_(pool), chosen_(chosen), meter_(meter), ceiling_(ceiling) {
  slots_.Grow(cluster.slots());
}

SlotSearch::Found SlotSearch::Run(const NodeSet* area, int64_t wanted) {
  NodeSet nodes = area != nullptr ? *area : meter_.nodes();
  if (area != nullptr) nodes.Intersect(meter_.nodes());
  area_.Clear();
  area_.Unite(nodes);
  moves_ = {};
  made_.clear();
  offers_to_break_.clear();
  meter_.Survey(nodes);
  const SlotMeter::Mark meter_start = meter_.Checkpoint();
  const VictimSet::Mark start = chosen_.Checkpoint();

  lacking_ = wanted;
  nodes.ForEach([&](NodeId node) {
    slots_[node] = meter_.Slots(node);
    lacking_ -= slots_[node];
  });
  if (lacking_ > 0) nodes.ForEach([&](NodeId node) { Offer(node); });
  while (lacking_ > 0 && !moves_.empty()) MakeBestMove();

  Found found{.enough = lacking_ <= 0, .victims = WithoutNeedlessMoves()};
  nodes.ForEach([&](NodeId node) {
    if (found.enough)
      found.seats.insert(found.seats.end(), std::min(slots_[node], wanted - std::ssize(found.seats)), node);
  });
  chosen_.RollBackTo(start);
  meter_.RollBackTo(meter_start);
  return found;
}

SlotSearch::Steps SlotSearch::StepsOn(NodeId node) const {
  absl::InlinedVector<decltype(RoughHarm(0, pool_, chosen_)), 8> order;
  for (const VictimId id : pool_.On(node)) {
    if (!chosen_.Contains(id) && (pool_[id].leaving || pool_[id].priority <= ceiling_))
      order.push_back(RoughHarm(id, pool_, chosen_));
  }
  std::ranges::sort(order);
  Steps steps;
  Steps breaking;
  absl::InlinedVector<VictimGroupId, 8> taken;
  absl::InlinedVector<Reclaim::Draw, 8> draws;
  for (const auto& key : order) {
    const auto id = std::get<VictimId>(key);
    if (const auto& own = pool_[id].loss.draws; !own.empty()) {
      if (chosen_.OverdrawsQueue(id, draws)) continue;
      draws.insert(draws.end(), own.begin(), own.end());
    }
    const VictimGroupId group = pool_[id].group;
    if (group == kNoGroup) {
      steps.push_back({id});
      continue;
    }
    const auto falls_with = [&](VictimId victim) { return pool_.groups()[pool_[victim].group].falls_with; };
    taken.push_back(falls_with(id));
    if (std::ranges::count(taken, taken.back()) <= chosen_.Spare(group)) {
      steps.push_back({id});
      continue;
    }
    auto* const step =
        std::ranges::find(breaking, taken.back(), [&](const auto& each) { return falls_with(each[0]); });
    (step != breaking.end() ? *step : breaking.emplace_back()).push_back(id);
  }
  // Breaking a gang is worse than all but overdrawing a budget.
  auto* const overdrawing =
      std::ranges::find_if(steps, [&](const auto& step) { return chosen_.Overdraws(step[0]); });
  steps.insert(overdrawing, breaking.begin(), breaking.end());
  return steps;
}

SlotSearch::Steps SlotSearch::StepsToOpen(NodeId node) {
  meter_.MayPause(kStepsPerPricedVictim * pool_.On(node).size());
  if (slots_[node] >= meter_.Most(node)) return {};
  const Steps steps = StepsOn(node);
  const SlotMeter::Mark start = meter_.Checkpoint();
  const auto is_open = [&] { return meter_.Slots(node) > slots_[node]; };
  Steps needed;
  size_t count = 0;
  while (count < steps.size() && needed.empty()) {
    for (const VictimId id : steps[count]) meter_.Vacate(pool_[id]);
    if (is_open()) needed.push_back(steps[count]);
    ++count;
  }
  for (size_t i = needed.empty() ? 0 : count - 1; i-- > 0;) {
    const SlotMeter::Mark without = meter_.Checkpoint();
    for (const VictimId id : steps[i]) meter_.Restore(pool_[id]);
    if (is_open()) continue;
    meter_.RollBackTo(without);
    needed.push_back(steps[i]);
  }
  meter_.RollBackTo(start);
  return needed;
}

SlotSearch::Move SlotSearch::Apply(NodeId node, const Steps& steps) {
  const VictimSet::Mark start = chosen_.Checkpoint();
  for (const auto& step : steps) chosen_.Add(step);
  for (const VictimId id : chosen_.Since(start)) {
    if (Metered(id)) meter_.Vacate(pool_[id]);
  }
  const auto gain = static_cast<double>(std::clamp<int64_t>(Measure(chosen_.Since(start)), 1, lacking_));
  const Harm& after = chosen_.harm();
  const auto per_slot = [&](auto part) { return static_cast<double>(after.*part - start.harm.*part) / gain; };
  return {{per_slot(&Harm::budget_violations), per_slot(&Harm::gangs_broken), per_slot(&Harm::accelerators),
           per_slot(&Harm::below_fair_share), per_slot(&Harm::priority_sum), per_slot(&Harm::node_agents),
           per_slot(&Harm::work_lost), per_slot(&Harm::lone_pods), per_slot(&Harm::pods),
           per_slot(&Harm::seniority)},
          cluster_.tie_break(node),
          node};
}

void SlotSearch::Offer(NodeId node) {
  const Steps steps = StepsToOpen(node);
  if (steps.empty()) return;
  for (const auto& step : steps) {
    const VictimGroupId group = pool_[step[0]].group;
    if (group == kNoGroup || chosen_.Spare(group) >= std::ssize(step)) continue;
    const VictimGroupId falling = pool_.groups()[group].falls_with;
    if (std::ssize(pool_.groups()[falling].members) > 2 * kMaxOffersToBreakOneGroup &&
        ++offers_to_break_[falling] > kMaxOffersToBreakOneGroup) {
      return;
    }
  }
  const SlotMeter::Mark meter_start = meter_.Checkpoint();
  const VictimSet::Mark start = chosen_.Checkpoint();
  if (const Move move = Apply(node, steps); chosen_.harm().overdrafts == start.harm.overdrafts)
    moves_.push(move);
  chosen_.RollBackTo(start);
  meter_.RollBackTo(meter_start);
}

void SlotSearch::MakeBestMove() {
  const NodeId node = moves_.top().node;
  moves_.pop();
  const Steps steps = StepsToOpen(node);
  if (steps.empty()) return;
  const SlotMeter::Mark meter_start = meter_.Checkpoint();
  const VictimSet::Mark start = chosen_.Checkpoint();
  // Other moves may have made this one dearer since it was priced.
  const Move move = Apply(node, steps);
  const bool is_allowed = chosen_.harm().overdrafts == start.harm.overdrafts;
  if (!is_allowed || (!moves_.empty() && move > moves_.top())) {
    chosen_.RollBackTo(start);
    meter_.RollBackTo(meter_start);
    if (is_allowed) moves_.push(move);
    return;
  }
  made_.push_back(start.victims);
  KeepMeasure();
  if (lacking_ <= 0) return;
  // They may be cheaper now.
  for (const auto& [touched, slots] : std::vector(touched_)) Offer(touched);
}

int64_t SlotSearch::Measure(std::span<const VictimId> victims) {
  touched_.clear();
  for (const VictimId id : victims) {
    if (Metered(id)) touched_.emplace_back(*pool_[id].node, 0);
  }
  std::ranges::sort(touched_);
  touched_.erase(std::ranges::unique(touched_).begin(), touched_.end());
  int64_t change = 0;
  for (auto& [node, slots] : touched_) {
    slots = meter_.Slots(node);
    change += slots - slots_[node];
  }
  return change;
}

void SlotSearch::KeepMeasure() {
  for (const auto& [node, slots] : touched_) lacking_ -= slots - std::exchange(slots_[node], slots);
}

VictimIds SlotSearch::WithoutNeedlessMoves() {
  const std::span<const VictimId> all = chosen_.ids();
  VictimIds kept;
  for (size_t i = made_.size(), end = all.size(); i-- > 0; end = made_[i]) {
    const std::span<const VictimId> move = all.subspan(made_[i], end - made_[i]);
    if (lacking_ <= 0) {
      const SlotMeter::Mark start = meter_.Checkpoint();
      for (const VictimId id : move) {
        if (Metered(id)) meter_.Restore(pool_[id]);
      }
      if (Measure(move) >= lacking_) {
        KeepMeasure();
        continue;
      }
      meter_.RollBackTo(start);
    }
    kept.insert(kept.end(), move.begin(), move.end());
  }
  std::ranges::reverse(kept);
  return kept;
}

}  // namespace muster
