#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/metrics.h"
#include "plugins/gang/reservation/site.h"

namespace muster {

// Room that one gang has reserved: what it waits for, and who may use the room meanwhile.
struct Reservation {
  Reservation();

  // Takes on a site. That is progress if it has fewer blockers than any before it.
  void Adopt(const Site& site, TimePoint now, int64_t unix_now);
  // Forgets the blockers that have ended, which is progress.
  void Poll(PluginHost& host);
  // Whether the unit may run in the room, its place in the queue aside.
  bool Lends(const Unit& unit, int64_t unix_now) const;
  // Whether each blocker is sure to end by itself.
  bool AwaitsOnlyJobs() const;

  std::vector<Symbol> nodes;
  std::vector<PodPtr> blockers;
  // The gang's, if it preempts.
  std::optional<VictimRules> rules;
  // When the last blocker's deadline passes, in Unix seconds; nothing unless each has one.
  std::optional<int64_t> clear_by;
  TimePoint progress_at;
  // It has moved since its last progress.
  bool moved = false;

 private:
  size_t fewest_blockers_ = SIZE_MAX;
  metrics::Share counted_;
  metrics::Share pods_;
};

}  // namespace muster
