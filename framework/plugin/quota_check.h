#pragma once

#include <memory>
#include <span>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "framework/cluster/node_set.h"
#include "framework/plugin/unit.h"
#include "framework/plugin/verdict.h"

namespace muster {

// What one unit may take back from the queues that have borrowed. Valid for one decision.
class Reclaim {
 public:
  // How much of one resource a queue can give up.
  struct Allowance {
    int64_t most = 0;
    // Every job that is evicted must be needed to take this much, or it could strike back. It is at most
    // `most`.
    int64_t borrowed = 0;
    int64_t above_fair_share = 0;
  };

  struct Draw {
    uint32_t allowance = 0;  // An index into allowances().
    int64_t amount = 0;
  };

  // What evicting one pod means to its queue.
  struct Loss {
    absl::InlinedVector<Draw, 2> draws;
    // This stands in for priorities, which are not comparable between queues. It is 0 unless the queue's pods
    // of lower priority would be enough by themselves.
    int32_t level = 0;
    int32_t lower_priorities = 0;  // How many priorities of its queue are below the pod's.
  };

  virtual ~Reclaim() = default;

  // Returns whether the pod runs on borrowed room that its queue can give up. `gang` is null for a lone pod.
  virtual bool MayTake(const Pod& pod, const Unit* gang) = 0;
  // Returns whether the pod was started as preemptible, so that a later mark cannot shield what it borrowed.
  virtual bool StartedPreemptible(const Pod& pod) const = 0;
  // Whether MayTake has refused a job only because it is larger than what its queue can give up.
  virtual bool has_met_a_floor() const = 0;
  // Call it for a pod that MayTake.
  virtual Loss LossOf(const Pod& pod) = 0;
  // LossOf may add to these.
  virtual const std::vector<Allowance>& allowances() const = 0;
  // False proves, by sums of resources, that all allowances together are too little.
  virtual bool MayBeEnough() const = 0;
};

// One unit's quota. While this lives, the filters keep the unit's members within it.
class QuotaCheck {
 public:
  enum class Bound : uint8_t { kLimits, kLimitsAndEntitlement, kEntitlement, kNone };

  virtual ~QuotaCheck() = default;

  // Returns kOverQuota if sums show that the unit's minimum does not fit its quota, as trials have left it.
  virtual Verdict Check() = 0;
  // Makes the last Check the one that the unit waits by, if it finds no room.
  virtual void NoteVerdict() = 0;
  // Returns whether the pod counts toward a limit that the last Check found too low.
  virtual bool Relieves(const Pod& pod) const = 0;
  // Returns whether the unit outranks any pod of its own queue.
  virtual bool OutranksAnyInQueue() const = 0;
  // Returns whether room that is held for this queue counts toward the unit's quota.
  virtual bool SharesQuotaWith(const Symbol& queue) const = 0;

  // Returns null unless the unit is entitled to room that others have borrowed.
  virtual std::unique_ptr<Reclaim> OpenReclaim() = 0;
  // Sets what the filters hold the unit to, and returns what they did before. The entitlement is that of the
  // last OpenReclaim.
  virtual Bound SetBound(Bound bound) = 0;
};

}  // namespace muster
