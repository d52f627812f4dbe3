#pragma once

#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "framework/loop/scheduler_view.h"
#include "framework/plugin/accelerators.h"
#include "proto/scheduler.pb.h"

namespace muster::explain {

// A copy of the unit that a question is about, which a trial may alter.
struct UnitCopy {
  const Gang& gang() const { return unit.gang ? *unit.gang : lone; }
  // Applies `edit` to a copy of each member that wants a node.
  void EditWaiting(absl::FunctionRef<void(Pod&)> edit);

  // If scheduling gates are what holds the unit, this copy has them lifted.
  Unit unit;
  // If the unit is a lone pod, this is that pod as a gang of one.
  Gang lone;
  // The profile that describes the unit; null if there is none.
  const Profile* profile = nullptr;
  bool may_be_tried = false;

  // The summary's state is found without a trial, and so is never FITS.
  v1::Gang summary;
  std::vector<std::string> gates;
  // The PodScheduled message of the unit's first waiting pod.
  std::string reported;
};

UnitCopy CopyOf(const QueuedUnit& queued, const SchedulerView& view);

// This overload is for a lone pod that is in no unit, because it is bound or is another scheduler's.
UnitCopy CopyOf(const PodPtr& pod, const SchedulerView& view);

// Whether the unit is in the leader's queue, so that its last assessment still holds.
bool IsInLine(const QueuedUnit& queued);
// Returns the summary of CopyOf. Most units need no copy for that, which counts when there are thousands.
v1::Gang SummaryOf(const QueuedUnit& queued, const SchedulerView& view);

// Sets the position and the expected start from a PlanNote's text, and the queue if the summary has none.
void ShowPlanNote(std::string_view text, v1::Gang& summary);

// Returns the gang's name in its namespace, or the lone pod's name.
std::string NameOf(const Unit& unit);
std::string NameInTitle(const std::string& title);

// Returns a pod's message without the gang's title in front.
std::string WithoutTitle(const std::string& message, const Unit& unit);

// Returns thousandths of a device or a core as whole ones.
inline double Devices(int64_t milli) { return static_cast<double>(milli) / kMilliPerDevice; }

// Caps a count at the 32 bits that the gRPC API has for it.
inline int32_t Count32(std::integral auto count) {
  return std::cmp_greater(count, INT32_MAX) ? INT32_MAX : static_cast<int32_t>(count);
}

}  // namespace muster::explain
