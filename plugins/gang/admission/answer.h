#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plugins/gang/owners/kueue_workloads.h"

namespace muster::gang {

// The nodes of each pod set's pods, in the order of their numbers.
using NodesBySet = std::map<std::string, std::vector<Symbol>>;

// What Muster says in a Workload's entry for its AdmissionCheck. The message is all that a new leader knows
// of the Workload, so the parts that are read again have a version.
struct Answer {
  static constexpr std::string_view kPending = "Pending";
  static constexpr std::string_view kReady = "Ready";
  static constexpr std::string_view kRetry = "Retry";
  static constexpr std::string_view kRejected = "Rejected";

  // Returns the answer by which room is held on these nodes.
  static Answer Holding(const NodesBySet& nodes);
  static Answer Waiting(std::string_view why, std::string_view plan_note);

  bool IsShownIn(const KueueCheck& check) const { return check.state == state && check.message == message; }
  // Returns the body of a server-side apply that gives this answer in `checks`, unless the Workload has
  // changed. If it `links_pods`, they will name the Workload, which Kueue sees to only with a feature gate.
  std::string PatchFor(const KueueWorkload& workload, std::span<const KueueCheck* const> checks,
                       bool links_pods, const ResourceType& type, int64_t now) const;

  std::string_view state;  // Empty while there is nothing to say.
  std::string message;
  int64_t retry_after_seconds = 0;
};

// Kueue notes the delay of a Retry at once, but up to 0.20 evicts the Workload only when that is over, so the
// quota would stay held. Returns a merge patch that evicts it as Kueue would. It is empty unless `retry`,
// which is one of the Workload's checks, has been noted and the quota is still held.
std::string EvictionPatchFor(const KueueWorkload& workload, const KueueCheck& retry, int64_t now);

// Returns the nodes that a message of Answer::Holding names, which may be only the first of a large job's.
// Returns nothing for any other message.
std::optional<NodesBySet> HeldNodesIn(std::string_view message);
// Splits a message of Answer::Waiting into its two arguments.
std::pair<std::string, std::string> ReasonAndPlanIn(std::string_view message);

}  // namespace muster::gang
