#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace muster {

class Symbol;
struct Condition;

// A plugin's answer. The message is shown on the pod, so it never names another namespace's objects.
struct Verdict {
  enum class Code : uint8_t {
    kSuccess,
    kSkip,           // The plugin has nothing to do for this pod.
    kWait,           // Not yet; something that the unit needs is missing.
    kUnschedulable,  // Does not fit; evicting pods may help.
    kUnresolvable,   // Does not fit, and evicting pods would not help.
    kInvalid,        // The input is wrong or unsupported; trying again changes nothing.
    kError,          // Something failed; try again after a backoff.
    kOverQuota,      // The unit's queue does not let it start, so more nodes would not help.
    kAwaitsNodes,    // Nodes have been ordered for the pod, so no others must be bought.
  };

  static Verdict Success() { return {}; }
  static Verdict Skip() { return {Code::kSkip, {}}; }
  static Verdict SkipIf(bool skip) { return skip ? Skip() : Success(); }
  static Verdict Wait(std::string why) { return {Code::kWait, std::move(why)}; }
  static Verdict Unschedulable(std::string why) { return {Code::kUnschedulable, std::move(why)}; }
  static Verdict Unresolvable(std::string why) { return {Code::kUnresolvable, std::move(why)}; }
  static Verdict Invalid(std::string why) { return {Code::kInvalid, std::move(why)}; }
  static Verdict Error(std::string why) { return {Code::kError, std::move(why)}; }

  bool passed() const { return code == Code::kSuccess || code == Code::kSkip; }
  bool does_not_fit() const { return code == Code::kUnschedulable || code == Code::kUnresolvable; }

  Code code = Code::kSuccess;
  std::string message;
};

// The reasons that report kOverQuota and kAwaitsNodes. No autoscaler acts on them.
inline constexpr std::string_view kWaitingForQuota = "WaitingForQuota";
inline constexpr std::string_view kWaitingForNodes = "WaitingForNodes";

// Returns the PodScheduled condition that reports a rejection, with its message cut to a sane length.
Condition RejectionCondition(Verdict::Code code, const Symbol& message);

}  // namespace muster
