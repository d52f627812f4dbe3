#pragma once

#include <optional>
#include <span>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "framework/cluster/mirror.h"
#include "framework/placement/decision.h"
#include "framework/report/event_recorder.h"
#include "framework/report/status_writer.h"

namespace muster {

// Reports why pods wait, in the PodScheduled condition and an event. It skips writes that change nothing.
class PodReporter {
 public:
  PodReporter(EventLoop& loop, Mirror<Pod>& pods, StatusWriter& writer, EventRecorder& events)
      : loop_(loop), pods_(pods), writer_(writer), events_(events) {}

  // How a rejection differs from what its pod shows, or is about to.
  enum class Change : uint8_t { kNone, kNumbers, kWords, kReason };

  // Returns the greatest change that any of them makes.
  Change ChangeOf(std::span<const Rejection> rejections) const;
  // Gives each the message that its pod has now.
  void KeepMessages(std::span<Rejection> rejections) const;
  // Reports the rejection. Returns true, and records an event, if it changes more than numbers.
  bool Reject(const Rejection& rejection);
  // Sets status.nominatedNodeName, in one write with the pod's next rejection or else on Flush().
  void Nominate(const Pod& pod, const Symbol& node);
  // See SchedulerInternals::ShowReservedRoom. A nomination goes before it.
  void ShowReservedRoom(const Pod& pod, const Symbol& node);
  // Shows the node of a pod that is slow on its way there, as its nominatedNodeName.
  void ShowDestination(const Pod& pod, const Symbol& node);
  // Takes that back, and returns whether there was any.
  bool HideDestination(const Pod& pod);
  void Flush(const Pod& pod);
  // Call this when the pod has been given a node. It drops the reports that are not written yet.
  void Supersede(const Pod& pod);
  // Call this when the pod is bound or gone.
  void Forget(const Pod& pod) { reports_.erase(pod.uid); }

 private:
  struct Report {
    Condition wanted;
    std::optional<Symbol> nominate;
    Symbol room;  // What Pod::reserved_node is to be.
    bool shows_destination = false;
    bool superseded = false;
    Condition in_flight;
    std::optional<Symbol> nomination_in_flight;
    Symbol room_in_flight;
    // These record our last write, which the watch may not show yet.
    std::optional<Condition> written;
    std::optional<Symbol> written_nomination;
    std::optional<Symbol> written_room;
    TimePoint next_reminder;
  };

  struct Comparison {
    Condition shown;
    Condition wanted;
    Change change = Change::kNone;
  };

  Change ChangeOf(const Pod& pod, const Condition& wanted) const;
  // Null if the pod is bound or gone.
  PodPtr WaitingPodOf(const Rejection& rejection) const;
  bool Waits(const Pod& pod) const;
  const Condition& ConditionOf(const Pod& pod) const;
  void UpdateStandIn(const std::string& pod_key);
  std::optional<std::string> MakePatch(const std::string& pod_key, const std::string& uid);

  EventLoop& loop_;
  Mirror<Pod>& pods_;
  StatusWriter& writer_;
  EventRecorder& events_;
  absl::flat_hash_map<std::string, Report> reports_;
  mutable Comparison last_;  // The members of a gang all make the same.
};

}  // namespace muster
