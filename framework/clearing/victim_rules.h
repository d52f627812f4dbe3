#pragma once

#include <optional>

#include <absl/container/flat_hash_map.h>

#include "framework/plugin/host.h"
#include "framework/plugin/unit.h"

namespace muster {

// Whom one preemptor may evict.
struct VictimRules {
  enum class Answer : uint8_t {
    kYes,
    kNo,
    kAdmitted,  // Only Kueue's admission protects it.
  };

  // `unit` is the pod's, and may be null for a lone pod.
  Answer MayEvict(const Pod& pod, const Unit* unit) const;
  // Whether none of the unit's ready or placed pods is protected.
  bool MayEvictAllOf(const Unit& unit) const;

  std::string preemptor;  // Its unit's key.
  int32_t priority = 0;
  bool evict_admitted = false;
};

// The priority that a preemptor must exceed to evict the pod: its own, or its gang's if that is higher.
int32_t VictimPriority(const Pod& pod, const Unit* unit);
// Whether no member of the gang needs another.
bool AreIndependent(const Gang& gang);
// By the preemptionPolicy of its group and its ready pods.
bool MayPreempt(const Unit& unit);
// Kueue has given the pod quota and chosen its node or domain, so it cannot go elsewhere.
bool PinnedByKueue(const Pod& pod);

// Tells the other plugins which profiles preempt, and how. A part of SharedParts.
class PreemptionRights {
 public:
  explicit PreemptionRights(PluginHost& /*host*/) {}

  void Grant(const Symbol& scheduler_name, bool evict_admitted) {
    evicts_admitted_[scheduler_name] = evict_admitted;
  }
  void Revoke(const Symbol& scheduler_name) { evicts_admitted_.erase(scheduler_name); }
  // For a unit with ready pods; nothing if it preempts nobody.
  std::optional<VictimRules> Of(const Unit& unit) const;

 private:
  absl::flat_hash_map<Symbol, bool> evicts_admitted_;
};

}  // namespace muster
