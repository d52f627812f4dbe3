#pragma once

#include <string>

#include "plugins/gang/lifecycle/kueue_admissions.h"
#include "plugins/gang/lifecycle/run_minimum.h"
#include "plugins/gang/lifecycle/separate_runs.h"
#include "plugins/gang/lifecycle/short_gangs.h"
#include "plugins/gang/lifecycle/stage_gaps.h"

namespace muster::gang {

// Follows one profile's gangs over time, and keeps what their descriptions need beyond the present objects.
class GangLife {
 public:
  // Call only while the plugin is constructed. `key_of` gives the key of a pod's first dialect.
  GangLife(const GangArgs& args, PluginHost& host, GangKeyOf key_of);

  // Returns the key of the pod's unit; empty for a lone pod.
  std::string UnitKeyOf(const Pod& pod) const { return separate_.UnitKeyOf(pod, key_of_(pod)); }
  const RunMinimum::Sources& sources() const { return sources_; }

  // See the methods of the same names in GangPlugin.
  void Assessed(const Unit& unit, const Verdict& verdict);
  void Report(const Unit& unit, const Verdict& outcome) { early_starts_.Report(unit, outcome); }
  void Forget(const std::string& key);
  // Call together with SchedulerInternals::Regroup.
  void Regroup(const std::string& key) { succeeded_.Regroup(key); }

 private:
  GangArgs args_;
  PluginHost& host_;
  Owners& owners_;
  SeparateRuns& separate_;
  GangKeyOf key_of_;
  GangKeyOf unit_key_of_;
  GangProgress progress_;
  SucceededPods succeeded_;
  RejectedMembers rejected_;
  EarlyStarts early_starts_;
  StageGaps gaps_;
  ShortGangs short_gangs_;
  KueueAdmissions admissions_;
  RunMinimum::Sources sources_;
};

}  // namespace muster::gang
