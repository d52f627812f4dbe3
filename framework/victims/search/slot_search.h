#pragma once

#include <array>
#include <queue>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/victims/search/slot_meter.h"
#include "framework/victims/search/victim_set.h"

namespace muster {

// Opens slots for look-alike members, always by the move that does the least harm for each slot that it
// gains, and then takes back the moves that later ones made needless. A move is what it takes to open the
// next slot on one node; a gang that it breaks frees room on other nodes too. Leaves the trial as it was.
class SlotSearch {
 public:
  struct Found {
    bool enough = false;
    // The victims, in the order in which they were chosen.
    VictimIds victims;
    // The node of each slot that was opened.
    std::vector<NodeId> seats;
  };

  // `chosen` has the victims so far, which the trial has cleared; it is left as it was. No victim is above
  // `ceiling`.
  SlotSearch(const ClusterState& cluster, const VictimPool& pool, VictimSet& chosen, SlotMeter& meter,
             int32_t ceiling);

  // `area` is null for the whole cluster.
  Found Run(const NodeSet* area, int64_t wanted);

 private:
  using Steps = absl::InlinedVector<absl::InlinedVector<VictimId, 2>, 8>;
  struct Move {
    bool operator>(const Move& other) const { return std::tie(cost, tie) > std::tie(other.cost, other.tie); }

    // The move's Harm, without its top priority, divided by the slots gained.
    std::array<double, 10> cost{};
    uint32_t tie = 0;
    NodeId node{};
  };

  // The node's victims, the cheapest first. Those that would break one group are one step.
  Steps StepsOn(NodeId node) const;
  // Returns the fewest steps that open one more slot on the node; empty if even all of them do not.
  Steps StepsToOpen(NodeId node);
  // Makes the move in `chosen_` and the meter, and leaves in `touched_` where it changed the slots, and to
  // what.
  Move Apply(NodeId node, const Steps& steps);
  void Offer(NodeId node);
  void MakeBestMove();
  // Sets `touched_` after victims have left or come back, and returns the change in slots.
  int64_t Measure(std::span<const VictimId> victims);
  void KeepMeasure();
  VictimIds WithoutNeedlessMoves();
  bool Metered(VictimId id) const { return pool_[id].node && area_.Test(*pool_[id].node); }

  const ClusterState& cluster_;
  const VictimPool& pool_;
  VictimSet& chosen_;
  SlotMeter& meter_;
  int32_t ceiling_;
  NodeBitset area_;
  NodeColumn<int64_t> slots_;
  int64_t lacking_ = 0;
  std::priority_queue<Move, std::vector<Move>, std::greater<>> moves_;
  // Where in `chosen_` each move that was made begins.
  std::vector<size_t> made_;
  std::vector<std::pair<NodeId, int64_t>> touched_;
  absl::flat_hash_map<VictimGroupId, int> offers_to_break_;
};

}  // namespace muster
