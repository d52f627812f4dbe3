#pragma once

#include <span>
#include <vector>

#include "framework/cluster/hold_ledger.h"
#include "framework/cycle/attempt.h"
#include "framework/cycle/node_picker.h"

namespace muster {

// Decides units, with no I/O: tries each candidate placement in a trial and keeps the best plan, or none.
class Cycle {
 public:
  // A few seconds' work, well within a Lease's renewal deadline.
  static constexpr uint64_t kDefaultStepBudget = 100'000'000;

  // `profiles` are all that run: a gang is one whichever of them it belongs to.
  Cycle(ClusterState& cluster, const HoldLedger& holds,
        std::span<const std::unique_ptr<Profile>> profiles = {}, uint64_t step_budget = kDefaultStepBudget)
      : cluster_(cluster), holds_(holds), profiles_(profiles), step_budget_(step_budget) {}

  // `unit` has at least Needed() ready members, and one. Leaves the cluster as it was.
  Decision Decide(const Unit& unit, const Profile& profile);

 private:
  struct Search {
    const Unit& unit;
    const Profile& profile;
    uint64_t last_step;
  };

  // True if every advisor is content.
  bool Consult(const Search& search);
  Decision Run(const Search& search);
  Attempt BestAttempt(const Search& search, const std::vector<Placement>& placements);
  // Tries the members as they are ordered, and unlike ones in two more orders if that fails.
  Attempt TryOrders(const Search& search, std::span<const PodPtr> members, const Placement& placement,
                    bool score);
  Attempt Try(const Search& search, std::span<const PodPtr> members, const Placement& placement, bool explain,
              bool score);
  std::optional<NodeId> PickNode(PreparedPod& prepared, const Pod& pod, const NodePicker::Area& area);
  // Returns the plugins that concerned themselves with the unit.
  std::vector<size_t> RunPostFilter(const Search& search, const Attempt& attempt, Decision& decision);

  ClusterState& cluster_;
  const HoldLedger& holds_;
  std::span<const std::unique_ptr<Profile>> profiles_;
  uint64_t step_budget_;
  NodePicker picker_;
  uint64_t areas_made_ = 0;
};

}  // namespace muster
