#pragma once

#include <string>

#include <absl/container/flat_hash_map.h>

#include "cmd/scheduler/shadow/differences.h"
#include "framework/loop/scheduler_view.h"

namespace muster {

// Finds the gangs that the other scheduler has begun to bind and then left below their minimum.
class PartialGangs {
 public:
  explicit PartialGangs(Differences& differences) : differences_(differences) {}

  // Call it when the other scheduler has bound a member of the unit.
  void NoteBind(const std::string& unit_key, TimePoint now) { gangs_[unit_key].last_bind = now; }
  // Judges the gangs whose binds have stopped, or with `all` every one. A gang is counted once.
  void Review(const SchedulerView& view, bool all);

 private:
  struct Progress {
    TimePoint last_bind;
    bool counted = false;
  };

  Differences& differences_;
  absl::flat_hash_map<std::string, Progress> gangs_;
};

}  // namespace muster
