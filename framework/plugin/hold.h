#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "framework/plugin/unit.h"

namespace muster {

// Room kept on a node for a pod that the API server does not show there. Plugins see a hold as a pod on the
// node. Other schedulers do not see it.
struct Hold {
  enum class Purpose : uint8_t {
    kAssumed,     // The pod is between Reserve and the watch event that shows it bound.
    kNomination,  // The pod has status.nominatedNodeName.
    // The remaining purposes hold placeholder pods, and show in no pod's status.
    kLaterStage,   // The gang has started, and these members do not exist yet.
    kStageGap,     // The gang is between two stages, and has no pod for a moment.
    kPreemption,   // Evictions are clearing the room for members that do not exist yet.
    kReservation,  // The unit is planned, and waits for the room to drain.
    kMove,         // A running pod is being moved, and this is where its replacement goes.
    kAdmission,    // A queue manager has been told that the job fits, and its pods are yet to come.
  };

  // An assumed pod counts against every unit, and an admission against all but its job's. Any other hold
  // counts only against other units of its priority or below, and against those of other queues.
  bool CountsAgainst(const Unit& unit) const;
  bool is_placeholder() const { return purpose > Purpose::kNomination; }
  bool for_missing_pod() const { return pod->expected && !pod_exists; }

  Purpose purpose = Purpose::kAssumed;
  std::string owner;  // The key of the unit that the room is kept for.
  PodPtr pod;         // A placeholder has a UID of its own.
  Symbol node;
  int32_t priority = 0;
  Symbol queue;  // See Unit::queue.
  std::optional<Duration> lifetime;
  TimePoint since;  // When the hold began; the ledger sets it.

  // The rest is for placeholders. The title, such as "gang team-a/train", is shown only in its own namespace.
  std::string title;
  std::function<bool(const Unit&)> yields_to;  // Exempts further units from the hold.
  bool pod_exists = false;                     // The placeholder stands for a pod that the API server has.
};

// All the holds that one unit is to have for one purpose. They replace those that it had.
struct HoldUpdate {
  std::string owner;
  Hold::Purpose purpose = Hold::Purpose::kReservation;
  std::vector<Hold> holds;
};

// Returns holds that keep the room of `plan` for a waiting unit, with a placeholder for each member.
HoldUpdate PlaceholderHolds(const Unit& unit, Hold::Purpose purpose, std::span<const Assignment> plan);

}  // namespace muster
