#pragma once

#include <deque>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "framework/plugin/host.h"
#include "framework/plugin/verdict.h"

namespace muster::gang {

// Volcano's controller and KAI's pod-grouper link a pod to its PodGroup only after the pod exists. Under a
// profile that stands in for their scheduler, this keeps a pod without that link back for a few seconds, or
// the first pods of a gang would be bound as lone ones. Under any other profile it does nothing.
class LateLinks {
 public:
  // Call only while the plugin is constructed. `admits_volcano_groups` is the profile's argument.
  LateLinks(PluginHost& host, bool admits_volcano_groups);
  LateLinks(const LateLinks&) = delete;
  LateLinks& operator=(const LateLinks&) = delete;

  // Returns kWait while the link may still come. The pod is requeued when its wait ends.
  Verdict Check(const Pod& pod);

 private:
  struct Arrival {
    TimePoint at;
    Symbol ns;
    std::string name;
    std::string uid;
  };

  // Starts the pod's wait if it is new.
  bool IsWaiting(const Pod& pod);
  TimePoint EndOfWait(const Arrival& arrival) const;
  void EndWaits();
  void SetTimer();

  PluginHost& host_;
  Symbol link_;  // The annotation; empty under a profile that expects none.
  bool is_kai_ = false;
  bool only_owned_pods_ = false;
  bool api_is_absent_ = false;

  // Both have the oldest first. A pod whose wait is over is remembered until its age alone says so.
  std::deque<Arrival> waiting_;
  std::deque<Arrival> released_;
  absl::flat_hash_map<std::string, bool> waits_by_uid_;
  TimePoint last_link_at_;
  Timer timer_;
};

}  // namespace muster::gang
