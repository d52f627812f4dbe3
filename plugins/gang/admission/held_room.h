#pragma once

#include <string>
#include <vector>

#include "framework/holds/hold_ledger.h"
#include "plugins/gang/admission/answer.h"
#include "plugins/gang/admission/stand_ins.h"

namespace muster::gang {

// The room that one Workload has been promised, as holds that yield to its own pods and to no others.
class HeldRoom {
 public:
  HeldRoom(PluginHost& host, std::string workload_key, NodesBySet nodes);
  HeldRoom(const HeldRoom&) = delete;
  HeldRoom& operator=(const HeldRoom&) = delete;

  // Holds the room of a plan for `stand_ins`, in place of what was held.
  void Take(const Unit& unit, const Plan& plan, const StandIns& stand_ins);
  // Gives up the room that the Workload's `placed` pods have no more need of.
  void Shrink(const KueueWorkload& workload, std::span<const PodPtr> placed);
  void Release();

  // Whether the room may have been lost since Take, or has yet to be taken.
  bool IsInDoubt() const;
  bool was_taken() const { return versions_.has_value(); }
  void Doubt() { versions_.reset(); }
  // Returns the node that each stand-in had, by its name.
  absl::flat_hash_map<std::string, Symbol> SeatsOf(const StandIns& stand_ins) const;
  const NodesBySet& nodes() const { return nodes_; }

 private:
  void NoteVersions();

  HoldLedger& ledger_;
  const ClusterState& cluster_;
  std::string workload_key_;
  NodesBySet nodes_;
  std::optional<absl::flat_hash_map<Symbol, uint64_t>> versions_;
};

}  // namespace muster::gang
