#pragma once

#include <string>
#include <vector>

#include "framework/holds/hold_ledger.h"
#include "framework/plugin/profile.h"

namespace muster {

// What a unit asks for. Of two units with the same key, the one behind in the queue fits or preempts only if
// the one ahead does, or if it is shorter and may use reserved room.
struct UnitShape {
  // Members that the filters treat alike.
  struct Kind {
    PodPtr sample;
    std::string filter_key;
    ResourceList needs;  // See FilterPlugin::AddNeeds.
    int64_t count = 0;   // How many want a node now, and not in a later stage.
    // False if PreFilter has rejected them for something that no node changes.
    bool nodes_matter = true;
  };

  // Whether pods on one node can matter to a member on another: through rules between pods, or through what
  // claims may share.
  bool MindsOtherNodes() const;

  // Empty if the unit is like no other.
  std::string key;
  std::vector<Kind> kinds;
  // The filters whose answer for a node depends on other nodes. They may stand in the way of a preemption or
  // a reservation even where another filter rejects the pod first.
  std::vector<size_t> wide_filters;
  // Whether every plugin has said what its answer depends on.
  bool is_signed = true;
  bool has_promises = false;
  bool nodes_can_help = true;  // False if it waits only for quota.
};

UnitShape ShapeOf(const Unit& unit, const Profile& profile, const ClusterState& cluster,
                  const HoldLedger& holds);

}  // namespace muster
