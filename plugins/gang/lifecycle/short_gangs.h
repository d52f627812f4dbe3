#pragma once

#include <string>

#include <absl/container/flat_hash_map.h>

#include "base/metrics.h"
#include "framework/plugin/unit.h"
#include "framework/plugin/verdict.h"
#include "framework/victims/evictor.h"
#include "plugins/gang/lifecycle/succeeded_pods.h"

namespace muster::gang {

// Reports the gangs that have members on nodes but too few, and, if so configured, releases them by deleting
// those members. A new leader starts their clocks afresh, so it never deletes early.
class ShortGangs {
 public:
  static constexpr Duration kReportAfter = std::chrono::seconds(30);

  // `release_timeout` is zero for never. The references must outlive this object.
  ShortGangs(PluginHost& host, Duration release_timeout, const Owners& owners,
             const SucceededPods& succeeded);

  // See GangPlugin::Assessed. `starting` says that the gang's later stages are still due.
  void Assessed(const Unit& unit, const Verdict& verdict, bool starting);
  void Forget(const std::string& key) { shortages_.erase(key); }

 private:
  // One stretch of time below the minimum.
  struct Shortage {
    TimePoint since;
    metrics::GaugePart counted;
    // Any member, by which the gang is looked up again.
    PodPtr member;
    bool released = false;
    std::string kept;  // Why it was last not released.
    Timer report;
    Timer release;
  };

  // Returns the gang; null if it is no longer below its minimum, or this replica does not lead.
  const Unit* StillShort(const std::string& key);
  void Report(const std::string& key);
  // Says why deleting `victims` is not the last resort, or would do harm; empty if they may go.
  std::string WhyKeep(const Gang& gang, std::span<const PodPtr> victims) const;
  void Release(const std::string& key, Duration limit);

  PluginHost& host_;
  Duration release_timeout_;
  const Owners& owners_;
  const SucceededPods& succeeded_;
  Evictor& evictor_;
  metrics::Gauge short_;
  metrics::Counter completed_;
  metrics::Counter released_;
  absl::flat_hash_map<std::string, Shortage> shortages_;
};

}  // namespace muster::gang
