#pragma once

#include <optional>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "base/metrics.h"
#include "framework/plugin/queue_order.h"
#include "plugins/reservation/target.h"

namespace muster::reservation {

// Room that one gang has reserved: what it waits for, and who may use the room meanwhile.
struct Reservation {
  Reservation();

  // Moves the reservation to `target`. That is progress if it has fewer blockers than any target before.
  void Adopt(const Target& target, TimePoint now);
  // Forgets the blockers that have ended, which is progress.
  void Poll(PluginHost& host);
  // Returns whether the unit may run in the reserved room, though it is behind the gang in the queue.
  bool Lends(const Unit& unit, const Protections& protections, PluginHost& host) const;
  // Whether each blocker is sure to end by itself.
  bool AwaitsOnlyJobs() const;

  Plan assignments;
  std::vector<Symbol> nodes;
  std::vector<PodPtr> blockers;
  std::optional<VictimPolicy> policy;  // Set if the gang preempts.
  // The room of the gang's last plan, until the gang next fails to fit.
  std::optional<HoldUpdate> planned;
  bool has_failed = false;  // Whether a plan has failed to commit. Only the first counts as progress.
  int64_t made_at = 0;      // In Unix seconds.
  // The turns that were ahead of the gang's then, of units that cannot reserve.
  absl::flat_hash_set<const FairTurn*> turns_ahead;
  TimePoint progress_at;
  size_t nodes_held = 0;    // How many its holds were on when they were last set.
  size_t cluster_size = 0;  // When the cap last allowed it.
  // Whether the reservation has moved since its last progress.
  bool moved = false;

 private:
  // Returns whether the unit's pods and the blockers all have deadlines, and the last is a blocker's.
  bool EndsBeforeBlockers(const Unit& unit, PluginHost& host) const;

  size_t fewest_blockers_ = SIZE_MAX;
  metrics::GaugePart counted_;
  metrics::GaugePart pods_;
};

}  // namespace muster::reservation
