#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/event_loop.h"
#include "base/metrics.h"
#include "framework/plugin/verdict.h"

namespace muster {

struct Decision;
struct Profile;
struct Unit;

// One unit's part in the metrics of the queue and of attempts. As upstream's, they count pods, so a gang
// counts once for each member. Its part of the gauges ends with it.
class UnitMeter {
 public:
  enum class Queue : uint8_t { kActive, kBackoff, kUnschedulable, kGated };

  // Serves the profile's series from now on, at 0, so that a first increase shows as one.
  static void Announce(const Profile& profile);
  // Call this when a gang has reached its minimum for the first time, and its binds are being sent.
  static void GangStarted(const Unit& unit, absl::Time now);

  // Ready members that may not be tried count as gated. Those that may are about to Enter() a queue.
  void Assessed(const Unit& unit, bool may_be_tried, TimePoint now);
  // Counts the unit in `queue`. `event` names the cause, where the meter cannot infer it.
  void Enter(Queue queue, std::string_view event = "");
  void Decided(const Profile& profile, const Decision& decision, TimePoint began, TimePoint now);

  // These two record, for one member, how an attempt that found a node ended.
  void Bound(const Profile& profile, TimePoint now) const;
  void Returned(const Profile& profile, const Verdict& why, TimePoint now) const;

 private:
  // Shows `ready_` under `queue`, in place of wherever it was shown.
  void Show(Queue queue);

  bool stands_in_ = false;
  size_t ready_ = 0;
  size_t blocked_ = 0;
  bool lacks_minimum_ = false;  // The unit is a gang whose members wait for its minimum.
  std::optional<Queue> queue_;
  // Whether `attempts_` and `waiting_since_` describe pods that still wait.
  bool waiting_ = false;
  int attempts_ = 0;
  TimePoint waiting_since_;
  TimePoint attempt_began_;

  std::optional<metrics::GaugePart> ready_pods_;
  std::optional<metrics::GaugePart> blocked_pods_;
  std::optional<metrics::GaugePart> gang_;
  std::vector<metrics::GaugePart> rejected_pods_;  // One part for each plugin that rejects the pods.
};

}  // namespace muster
