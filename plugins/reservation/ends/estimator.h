#pragma once

#include <optional>

#include "framework/victims/evictor.h"
#include "framework/victims/protections.h"
#include "plugins/reservation/ends/forecaster.h"
#include "plugins/reservation/ends/time_limits.h"

namespace muster::reservation {

// When a pod will have left its node, in Unix seconds.
struct End {
  int64_t at = kNever;
  bool is_limit = false;
  // The pod has backfilled, is past the limit that it declared, and may be evicted for that.
  bool overstays = false;
  int64_t review_at = kNever;  // If the pod is still there then, the estimate changes.
};

// The one source of ends: by a limit, or else by a forecast. This is one of the SharedParts.
class Estimator {
 public:
  explicit Estimator(PluginHost& host);

  int64_t now() const { return absl::ToUnixSeconds(host_.loop().WallNow()); }
  // The time at which the pods of the present trial would start.
  int64_t trial_time() const { return trial_time_.value_or(now()); }
  void SetTrialTime(std::optional<int64_t> time) { trial_time_ = time; }

  void OnPodChanged(const PodPtr& before, const PodPtr& after);

  // See Planner::Measure.
  Verdict Measure(Unit& unit) const;
  // Returns when a unit that starts at `start` will have left.
  int64_t EndOf(const RunLength& run, int64_t start) const;
  End EndOf(const Pod& running, int64_t now) const;

  // Whether a pod that has backfilled may be evicted once it is past its limit.
  bool MayEnforce(const Pod& pod) const;
  // Whether a kubelet, a controller or an eviction would hold the unit to its limit.
  bool MustKeepLimit(const Unit& unit) const;

  TimeLimits& limits() { return limits_; }
  const TimeLimits& limits() const { return limits_; }
  Forecaster& forecaster() { return forecaster_; }
  const Forecaster& forecaster() const { return forecaster_; }

 private:
  PluginHost& host_;
  const Protections& protections_;
  const Evictor& evictor_;
  TimeLimits limits_;
  Forecaster forecaster_;
  std::optional<int64_t> trial_time_;
};

}  // namespace muster::reservation
