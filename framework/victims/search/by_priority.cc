#include "framework/victims/search/by_priority.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/victims/pod_removal.h"

namespace muster {
namespace {

// Each priority takes a search of its own. Past this many, the members in between preempt like the lowest.
constexpr size_t kMaxPriorities = 4;

// The members that preempt at a priority from `lowest` to `highest`.
struct Band {
  bool Contains(int32_t priority) const { return priority >= lowest && priority <= highest; }

  int32_t lowest = 0;
  int32_t highest = 0;
};

// Makes room for one band of members after another, each with only the victims that it outranks.
class PrioritySearch {
 public:
  PrioritySearch(const Unit& unit, const Gang& gang, const VictimPool::Sources& sources,
                 const VictimPolicy& policy, const VictimPool& pool, const NodeSet& nodes, WhatIf& what_if)
      : unit_(unit),
        gang_(gang),
        sources_(sources),
        policy_(policy),
        pool_(pool),
        nodes_(nodes),
        what_if_(what_if) {
    for (VictimId id = 0; id < pool.size(); ++id) ids_[pool[id].pod->uid] = id;
  }

  // The bands must cover all members.
  std::optional<Proposal> Run(std::span<const Band> bands) {
    const size_t start = what_if_.trial().Checkpoint();
    VictimSet victims(pool_);
    seated_.clear();
    passed_.clear();
    const bool found = std::ranges::all_of(bands, [&](const Band& band) { return Seat(band, victims); });
    what_if_.trial().RollBackTo(start);
    if (!found || victims.ids().empty() || victims.harm().overdrafts > 0) return std::nullopt;
    PodRemoval removal(what_if_, pool_.RunningPodsOf(victims.ids()));
    removal.ClearAll();
    Plan plan = what_if_.PlaceUnit(nullptr);
    if (plan.empty()) return std::nullopt;
    return Proposal{victims.ids(), victims.harm(), std::move(plan)};
  }

 private:
  // Returns the unit with only the band left to place. Members whose turn is yet to come count as if they had
  // room.
  Unit PartOf(const Band& band) const {
    using enum Member::State;
    Unit part = unit_;
    Gang& gang = part.gang.emplace(gang_);
    int64_t wanting = 0;
    for (Member& member : gang.members) {
      const int32_t priority = PreemptionPriorityOf(gang_, member);
      if (band.Contains(priority)) {
        wanting += member.wants_node() ? 1 : 0;
      } else if (member.wants_node()) {
        const auto seat = seated_.find(member.pod->uid);
        const bool had_turn =
            std::ranges::any_of(passed_, [&](const Band& each) { return each.Contains(priority); });
        member.state = seat != seated_.end() ? kPlaced : had_turn ? kBlocked : kSucceeded;
        if (seat != seated_.end()) member.node = seat->second;
      } else if (member.state == kLaterStage) {
        member.state = kLeaving;
      }
    }
    part.needed = std::max<int64_t>(QuorumOf(gang, gang.root).shortfall, std::min<int64_t>(wanting, 1));
    return part;
  }

  // Adds the victims that the band still needs, takes them off their nodes, and puts the band there. False if
  // the gang cannot do without it, and it has no room.
  bool Seat(const Band& band, VictimSet& victims) {
    const Unit part = PartOf(band);
    passed_.push_back(band);
    const Quorum quorum = QuorumOf(*part.gang, part.gang->root);
    if (quorum.lacking != nullptr) return false;
    const VictimSet::Mark before = victims.Checkpoint();
    what_if_.Substitute(&part);
    Plan plan = what_if_.PlaceUnit(nullptr);
    if (plan.empty()) plan = Evict(part, band.lowest, victims);
    what_if_.Substitute(nullptr);
    if (plan.empty()) return quorum.shortfall == 0;
    for (const RunningPod& running : pool_.RunningPodsOf(victims.Since(before)))
      what_if_.trial().RemovePod(*running.pod, running.node);
    for (const Assignment& each : FirstOf(std::move(plan), part.needed)) {
      // A promised pod is nobody's victim.
      auto promised = std::make_shared<Pod>(*each.pod);
      promised->promised = true;
      what_if_.trial().AddPod(std::move(promised), each.node);
      seated_[each.pod->uid] = each.node_name;
    }
    return true;
  }

  Plan Evict(const Unit& part, int32_t priority, VictimSet& victims) {
    VictimPolicy policy = policy_;
    policy.priority = std::min(priority, policy_.priority);
    const VictimPool pool(sources_, policy, nodes_);
    std::optional<Proposal> proposal = PlanPreemption(part, pool, nullptr, what_if_);
    if (!proposal) return {};
    for (const VictimId id : proposal->victims) {
      const auto known = ids_.find(pool[id].pod->uid);
      if (known == ids_.end()) return {};
      victims.Add(known->second);
    }
    return std::move(proposal->plan);
  }

  const Unit& unit_;
  const Gang& gang_;
  const VictimPool::Sources& sources_;
  const VictimPolicy& policy_;
  const VictimPool& pool_;
  const NodeSet& nodes_;
  WhatIf& what_if_;
  absl::flat_hash_map<std::string_view, VictimId> ids_;
  absl::flat_hash_map<std::string, Symbol> seated_;  // The nodes of the members in the trial, by UID.
  std::vector<Band> passed_;                         // The bands that have had their turn.
};

}  // namespace

std::optional<Proposal> PlanPreemptionByPriority(const Unit& unit, const VictimPool::Sources& sources,
                                                 const VictimPolicy& policy, const VictimPool& pool,
                                                 const NodeSet& nodes, WhatIf& what_if) {
  if (!unit.gang) return PlanPreemption(unit, pool, &nodes, what_if);
  std::vector<int32_t> priorities = PreemptionPrioritiesOf(*unit.gang);
  if (priorities.back() >= policy.priority) return PlanPreemption(unit, pool, nullptr, what_if);
  if (priorities.size() > kMaxPriorities)
    priorities.erase(priorities.begin() + kMaxPriorities - 1, priorities.end() - 1);
  PrioritySearch search(unit, *unit.gang, sources, policy, pool, nodes, what_if);
  // Victims that every member outranks do the least harm.
  std::optional<Proposal> proposal = search.Run(std::array{Band{priorities.back(), INT32_MAX}});
  if (proposal || priorities.size() == 1) return proposal;
  std::vector<Band> bands;
  bands.reserve(priorities.size());
  for (const int32_t priority : priorities)
    bands.push_back({priority, bands.empty() ? INT32_MAX : bands.back().lowest - 1});
  // The lowest members have the fewest victims to choose from, but the highest may have the fewest nodes.
  std::ranges::reverse(bands);
  proposal = search.Run(bands);
  std::ranges::reverse(bands);
  return proposal ? proposal : search.Run(bands);
}

}  // namespace muster
