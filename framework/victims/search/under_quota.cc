#include "framework/victims/search/under_quota.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace muster {
namespace {

// Returns the victims that make room if the limits are left aside; nothing if none do.
std::optional<VictimIds> VictimsForRoom(const Unit& unit, const VictimPool::Sources& sources,
                                        const VictimPolicy& policy, const VictimPool& pool,
                                        const NodeSet& nodes, QuotaCheck& quota, WhatIf& what_if) {
  using enum QuotaCheck::Bound;
  const QuotaCheck::Bound bound = quota.SetBound(policy.reclaim != nullptr ? kEntitlement : kNone);
  std::optional<VictimIds> victims;
  if (!what_if.PlaceUnit(nullptr).empty()) {
    victims.emplace();
  } else {
    // Members beyond the minimum get quota one at a time, so room for more would be cleared in vain.
    Unit least = unit;
    least.needed = std::max<size_t>(unit.needed, 1);
    if (auto proposal = PlanPreemptionByPriority(least, sources, policy, pool, nodes, what_if))
      victims = std::move(proposal->victims);
  }
  quota.SetBound(bound);
  return victims;
}

// Returns the victims that every member may evict, the cheapest first.
VictimIds CandidatesForRelief(const Unit& unit, const VictimPolicy& policy, const VictimPool& pool) {
  const int32_t lowest = unit.gang ? PreemptionPrioritiesOf(*unit.gang).back() : unit.priority;
  VictimIds ids(pool.size());
  std::iota(ids.begin(), ids.end(), 0);
  SortCheapestFirst(ids, pool);
  std::erase_if(ids, [&](VictimId id) {
    return !pool[id].leaving &&
           (policy.reclaim != nullptr ? lowest == INT32_MIN : pool[id].priority >= lowest);
  });
  const VictimSet none(pool);
  std::vector<std::tuple<bool, bool, int32_t, size_t>> order;
  order.reserve(ids.size());
  for (const VictimId id : ids)
    order.emplace_back(!pool[id].leaving, none.Overdraws(id), pool[id].priority, order.size());
  std::ranges::sort(order);
  VictimIds sorted;
  sorted.reserve(ids.size());
  for (const auto& key : order) sorted.push_back(ids[std::get<size_t>(key)]);
  return sorted;
}

bool AddReliefInOrder(std::span<const VictimId> candidates, const VictimPool& pool, QuotaCheck& quota,
                      WhatIf& what_if, VictimIds& victims) {
  Trial& trial = what_if.trial();
  const size_t start = trial.Checkpoint();
  VictimSet set(pool);
  set.Add(victims);
  for (const RunningPod& running : pool.RunningPodsOf(set.ids())) trial.RemovePod(*running.pod, running.node);

  std::vector<VictimIds> steps;
  bool is_enough = quota.Check().passed();
  for (size_t i = 0; i < candidates.size() && !is_enough; ++i) {
    const VictimId id = candidates[i];
    const VictimSet::Mark before = set.Checkpoint();
    if (set.Contains(id) || !quota.Relieves(*pool[id].pod) || !set.AddIfAllowed(id)) continue;
    const VictimIds& step = steps.emplace_back(set.Since(before).begin(), set.Since(before).end());
    for (const RunningPod& running : pool.RunningPodsOf(step)) trial.RemovePod(*running.pod, running.node);
    is_enough = quota.Check().passed();
    what_if.MayPause(step.size());
  }

  // A large victim may have made the small ones before it needless.
  for (const VictimIds& step : std::views::reverse(steps)) {
    if (!is_enough) break;
    const size_t without = trial.Checkpoint();
    for (const RunningPod& running : pool.RunningPodsOf(step)) trial.AddPod(running.pod, running.node);
    if (quota.Check().passed()) continue;
    trial.RollBackTo(without);
    victims.insert(victims.end(), step.begin(), step.end());
  }
  trial.RollBackTo(start);
  return is_enough;
}

// Adds to `victims` those without which the unit would still be over its quota. False if all are too few.
bool AddRelief(VictimIds candidates, const VictimPool& pool, QuotaCheck& quota, WhatIf& what_if,
               VictimIds& victims) {
  if (AddReliefInOrder(candidates, pool, quota, what_if, victims)) return true;
  // A small victim may have used up what its queue can give, where a large one would have been enough.
  const auto size = [&](VictimId id) {
    const Reclaim::Loss& loss = pool[id].loss;
    return std::pair(loss.draws.empty() ? INT64_MAX : loss.draws[0].amount, id);
  };
  if (std::ranges::all_of(candidates, [&](VictimId id) { return pool[id].loss.draws.empty(); })) return false;
  std::ranges::sort(candidates, std::greater(), size);
  return AddReliefInOrder(candidates, pool, quota, what_if, victims);
}

}  // namespace

std::optional<Proposal> PlanPreemptionUnderQuota(const Unit& unit, const VictimPool::Sources& sources,
                                                 const VictimPolicy& policy, const VictimPool& pool,
                                                 const NodeSet& nodes, QuotaCheck& quota, WhatIf& what_if) {
  const VictimIds candidates = CandidatesForRelief(unit, policy, pool);
  // Sums alone rule out most attempts, before any search for room.
  if (VictimIds alone; !AddRelief(candidates, pool, quota, what_if, alone)) return std::nullopt;
  std::optional<VictimIds> victims = VictimsForRoom(unit, sources, policy, pool, nodes, quota, what_if);
  if (!victims || !AddRelief(candidates, pool, quota, what_if, *victims)) return std::nullopt;
  std::optional<Proposal> proposal =
      Verifier(what_if, pool, std::max<size_t>(unit.needed, 1), nullptr).Try(*victims);
  return proposal && proposal->harm.overdrafts == 0 ? proposal : std::nullopt;
}

}  // namespace muster
