#include "framework/plugin/verdict.h"

#include "base/text.h"
#include "framework/report/condition.h"

namespace muster {
namespace {

constexpr size_t kMaxMessageLength = 4096;

std::string_view ReasonFor(Verdict::Code code) {
  switch (code) {
    case Verdict::Code::kUnschedulable:
    case Verdict::Code::kUnresolvable:
      return "Unschedulable";
    case Verdict::Code::kWait:
      return "WaitingForGang";
    case Verdict::Code::kOverQuota:
      return kWaitingForQuota;
    case Verdict::Code::kAwaitsNodes:
      return kWaitingForNodes;
    default:
      return "SchedulerError";
  }
}

}  // namespace

Condition RejectionCondition(Verdict::Code code, const Symbol& message) {
  const std::string shown = Truncated(Printable(message.text()), kMaxMessageLength);
  return {Symbol("False"), Symbol(ReasonFor(code)), shown == message.text() ? message : Symbol(shown)};
}

}  // namespace muster
