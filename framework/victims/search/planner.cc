#include "framework/victims/search/planner.h"

#include <algorithm>
#include <deque>

#include "framework/victims/search/slot_search.h"

namespace muster {
namespace {

// Past this, as when each member is pinned to a node of its own, counting slots for each kind does not pay.
constexpr size_t kMaxKindsToCount = 8;
// How many of the domains that look the cheapest get the real search.
constexpr size_t kMaxDomainsToTry = 4;
// How many higher priorities are tried, before the highest, to keep within the budgets.
constexpr size_t kMaxHigherCeilings = 3;

struct Demand {
  PodPtr sample;
  int64_t count = 0;
};

bool NeedSameRoom(const PodSpec& a, const PodSpec& b) {
  return a.requests.amounts == b.requests.amounts && a.node_selector == b.node_selector &&
         a.node_affinity == b.node_affinity && a.tolerations == b.tolerations &&
         a.host_ports == b.host_ports && a.resource_claims.size() == b.resource_claims.size();
}

// The plan's members by kind, the largest kind first; nothing if there are too many.
std::vector<Demand> DemandsOf(std::span<const Assignment> plan, const Accelerators& accelerators) {
  std::vector<Demand> demands;
  for (const Assignment& assignment : plan) {
    const auto alike = [&](const Demand& demand) {
      return NeedSameRoom(demand.sample->spec, assignment.pod->spec);
    };
    if (const auto found = std::ranges::find_if(demands, alike); found != demands.end()) {
      ++found->count;
    } else if (demands.size() < kMaxKindsToCount) {
      demands.push_back({assignment.pod, 1});
    } else {
      return {};
    }
  }
  std::ranges::sort(demands, std::greater(), [&](const Demand& demand) {
    const Pod& pod = *demand.sample;
    return std::tuple(accelerators.TakenBy(pod), pod.spec.requests.scored_cpu,
                      pod.spec.requests.scored_memory, pod.name);
  });
  return demands;
}

// Plans with the victims up to one priority.
class PlannerBelowCeiling {
 public:
  // Construct it while the trial has removed all `victims`. `plan` has the members that must get a node.
  PlannerBelowCeiling(WhatIf& what_if, const VictimPool& pool, std::span<const VictimId> victims,
                      std::span<const Assignment> plan, const NodeSet* within)
      : what_if_(what_if),
        pool_(pool),
        victims_(victims),
        verifier_(what_if, pool, std::ranges::count(plan, false, &Assignment::of_later_stage), within),
        chosen_(pool),
        demands_(DemandsOf(plan, pool.accelerators())) {
    const Victim& top = pool[victims.back()];
    for (const Demand& demand : demands_) {
      searches_.emplace_back(what_if.cluster(), pool, chosen_,
                             meters_.emplace_back(what_if, demand.sample, within),
                             top.leaving ? INT32_MIN : top.priority);
    }
  }

  std::optional<Proposal> Run() {
    const std::optional<std::vector<Placement>> domains = what_if_.Bounds();
    std::vector<Guess> guesses;
    if (domains) {
      for (const Placement& domain : *domains) AddGuess(domain.nodes ? &*domain.nodes : nullptr, guesses);
    } else {
      AddGuess(nullptr, guesses);
    }
    std::ranges::sort(guesses, [](const Guess& a, const Guess& b) {
      return a.harm != b.harm ? a.harm < b.harm : a.position < b.position;
    });
    guesses.resize(std::min(guesses.size(), kMaxDomainsToTry));

    std::optional<Proposal> best;
    for (const Guess& guess : guesses) {
      if (best && best->harm <= guess.harm) break;
      std::optional<Proposal> proposal = verifier_.Try(guess.victims);
      if (!proposal) proposal = verifier_.TryInOrder(Extended(guess.victims, guess.area));
      if (!proposal) continue;
      proposal = verifier_.Trim(*std::move(proposal));
      if (!best || proposal->harm < best->harm) best = std::move(proposal);
    }
    if (best) return best;
    best = verifier_.TryInOrder(Extended({}, nullptr));
    return best ? std::optional(verifier_.Trim(*std::move(best))) : std::nullopt;
  }

 private:
  // What the counts of slots say that one domain would cost.
  struct Guess {
    const NodeSet* area = nullptr;
    size_t position = 0;
    VictimIds victims;
    Harm harm;
  };

  void AddGuess(const NodeSet* area, std::vector<Guess>& guesses) {
    Trial& trial = what_if_.trial();
    const size_t start = trial.Checkpoint();
    bool enough = !demands_.empty();
    for (size_t kind = 0; kind < demands_.size() && enough; ++kind) {
      const SlotSearch::Found found = searches_[kind].Run(area, demands_[kind].count);
      const VictimSet::Mark before = chosen_.Checkpoint();
      chosen_.Add(found.victims);
      enough = found.enough;
      if (!enough || kind + 1 == demands_.size()) break;
      for (const RunningPod& running : pool_.RunningPodsOf(chosen_.Since(before)))
        trial.RemovePod(*running.pod, running.node);
      auto placeholder = std::make_shared<Pod>(*demands_[kind].sample);
      placeholder->picks.clear();
      for (const NodeId seat : found.seats) trial.AddPod(placeholder, seat);
    }
    if (enough) guesses.push_back({area, guesses.size(), chosen_.ids(), chosen_.harm()});
    chosen_.RollBackTo({});
    trial.RollBackTo(start);
  }

  // Returns a longer order for when the counts were too hopeful: `first`, then the victims that open further
  // slots in `area`, then all others.
  VictimIds Extended(std::span<const VictimId> first, const NodeSet* area) {
    VictimIds rest(victims_.begin(), victims_.end());
    SortCheapestFirst(rest, pool_);
    const VictimIds further = searches_.empty() ? VictimIds() : searches_[0].Run(area, INT32_MAX).victims;
    chosen_.Add(first);
    chosen_.Add(further);
    for (const VictimId id : rest) {
      if (area != nullptr && area->Contains(*pool_[id].node)) chosen_.AddIfAllowed(id);
    }
    for (const VictimId id : rest) chosen_.AddIfAllowed(id);
    chosen_.Add(rest);
    VictimIds order = chosen_.ids();
    chosen_.RollBackTo({});
    std::erase_if(order, [&](VictimId id) { return !pool_[id].node; });
    return order;
  }

  WhatIf& what_if_;
  const VictimPool& pool_;
  std::span<const VictimId> victims_;
  Verifier verifier_;
  VictimSet chosen_;
  std::vector<Demand> demands_;
  // There is one meter and one search for each demand.
  std::deque<SlotMeter> meters_;
  std::deque<SlotSearch> searches_;
};

// The victims on nodes, those that are leaving first and then by priority, and where each such level ends.
void SortIntoLevels(const VictimPool& pool, VictimIds& order, std::vector<size_t>& ends) {
  const auto level = [&](VictimId id) { return pool[id].leaving ? INT64_MIN : int64_t{pool[id].priority}; };
  for (VictimId id = 0; id < pool.size(); ++id) {
    if (pool[id].node) order.push_back(id);
  }
  if (!std::ranges::is_sorted(order, {}, level))
    std::ranges::sort(order, {}, [&](VictimId id) { return std::pair(level(id), id); });
  for (size_t i = 1; i <= order.size(); ++i) {
    if (i == order.size() || level(order[i]) != level(order[i - 1])) ends.push_back(i);
  }
}

}  // namespace

std::optional<Proposal> PlanPreemption(const Unit& unit, const VictimPool& pool, const NodeSet* within,
                                       WhatIf& what_if) {
  VictimIds order;
  std::vector<size_t> ends;
  SortIntoLevels(pool, order, ends);
  if (order.empty()) return std::nullopt;
  PodRemoval removal(what_if, pool.RunningPodsOf(order));
  size_t members = unit.needed;
  if (members == 0) {
    removal.ClearAll();
    members = std::max<size_t>(what_if.PlaceUnit(within).size(), 1);
  }
  const Plan plan = removal.Shortest(members, within, ends);
  if (plan.empty()) return std::nullopt;

  const Plan needed = FirstOf(plan, members);
  // The lowest ceiling that is enough does the least harm, unless it overdraws a budget.
  std::optional<Proposal> best;
  const auto lowest = static_cast<size_t>(std::ranges::find(ends, removal.cleared().size()) - ends.begin());
  const auto may_improve = [&] {
    return !best || best->harm.overdrafts > 0 || best->harm.budget_violations > 0;
  };
  for (size_t level = lowest; level < ends.size() && may_improve(); ++level) {
    if (level > lowest + kMaxHigherCeilings) level = ends.size() - 1;
    removal.MoveTo(ends[level]);
    PlannerBelowCeiling planner(what_if, pool, std::span(order).first(ends[level]), needed, within);
    removal.MoveTo(0);
    std::optional<Proposal> proposal = planner.Run();
    if (proposal && (!best || proposal->harm < best->harm)) best = std::move(proposal);
  }
  if (!best) return std::nullopt;
  best = Verifier(what_if, pool, members, within).Refine(*std::move(best));
  return best->harm.overdrafts == 0 ? best : std::nullopt;
}

}  // namespace muster
