#pragma once

#include <compare>
#include <span>
#include <vector>

#include "framework/victims/search/allowance_meter.h"
#include "framework/victims/search/victim_pool.h"

namespace muster {

// The cost of a set of evictions, with the weightiest part first. Adding a victim lowers no part.
struct Harm {
  auto operator<=>(const Harm&) const = default;

  int64_t overdrafts = 0;  // Of what queues can give up. A set that has any is never evicted.
  int64_t budget_violations = 0;
  int64_t top_priority = INT64_MIN;
  int64_t gangs_broken = 0;
  int64_t accelerators = 0;
  int64_t below_fair_share = 0;
  // Each priority counts from the pool's lowest, so the sum is 0 among equals.
  int64_t priority_sum = 0;
  int64_t node_agents = 0;
  // A gang that keeps running loses no work.
  double work_lost = 0;
  int64_t lone_pods = 0;
  int64_t pods = 0;
  int64_t seniority = 0;
};

// Victims, with all that must go with them: a group that loses more than it can spare goes whole.
class VictimSet {
 public:
  struct Mark {
    size_t victims = 0;
    size_t falls = 0;
    size_t draws = 0;
    Harm harm;
  };

  explicit VictimSet(const VictimPool& pool);

  void Add(VictimId id);
  void Add(std::span<const VictimId> ids);
  Mark Checkpoint() const { return {ids_.size(), falls_.size(), queues_.Checkpoint(), harm_}; }
  void RollBackTo(const Mark& mark);

  const Harm& harm() const { return harm_; }
  // Returns the victims in the order in which they were added.
  const VictimIds& ids() const { return ids_; }
  std::span<const VictimId> Since(const Mark& mark) const { return std::span(ids_).subspan(mark.victims); }
  bool Contains(VictimId id) const { return contained_[id]; }
  // Whether the victim is in a group that goes whole.
  bool GoesWithGroup(VictimId id) const { return FallenWith(id) != kNoGroup; }
  // Returns the victim's outermost group that goes whole; kNoGroup if there is none.
  VictimGroupId FallenWith(VictimId id) const;
  // How many more members the group can lose before it, or one around it, falls.
  int64_t Spare(VictimGroupId group) const;
  // Whether adding the victim would overdraw a budget.
  bool Overdraws(VictimId id) const;
  // Whether adding it, after victims with the `earlier` draws, would take too much from a queue.
  bool OverdrawsQueue(VictimId id, std::span<const Reclaim::Draw> earlier = {}) const {
    return queues_.WouldOverdraw(pool_[id].loss.draws, earlier);
  }
  // Adds the victim unless that, or what goes with it, takes too much from a queue. Returns whether it has.
  bool AddIfAllowed(VictimId id);

 private:
  struct Losses {
    int64_t members = 0;
    int64_t required_groups = 0;
    int64_t optional_groups = 0;
    // For a gang's root, how many of the gang's groups have fallen.
    int64_t falls = 0;
    bool fallen = false;
  };

  void Take(VictimId id);
  bool MustFall(VictimGroupId id) const;
  void Fall(VictimGroupId id);
  void CountFall(VictimGroupId id, int sign);

  const VictimPool& pool_;
  Harm harm_;
  VictimIds ids_;
  std::vector<bool> contained_;
  std::vector<VictimGroupId> falls_;
  std::vector<Losses> losses_;
  std::vector<int64_t> allowances_;
  AllowanceMeter queues_;
};

// Orders single victims, the cheapest first, without working out what their groups would lose.
inline auto RoughHarm(VictimId id, const VictimPool& pool, const VictimSet& set) {
  const Victim& victim = pool[id];
  const bool breaks = victim.group != kNoGroup && set.Spare(victim.group) <= 0;
  const VictimGroupId falling = breaks ? pool.groups()[victim.group].falls_with : kNoGroup;
  const int64_t pods = breaks ? std::ssize(pool.groups()[falling].members) : 1;
  return std::tuple(!victim.leaving, set.Overdraws(id), breaks, breaks ? pods : victim.accelerators, falling,
                    victim.priority + victim.loss.lower_priorities, victim.is_node_agent,
                    victim.group == kNoGroup, victim.group == kNoGroup ? victim.work : 0, victim.seniority,
                    id);
}

}  // namespace muster
