#pragma once

#include <deque>
#include <set>
#include <string>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "cmd/scheduler/shadow/differences.h"
#include "cmd/scheduler/shadow/partial_gangs.h"
#include "proto/api_server.h"
#include "proto/pod.pb.h"

namespace muster {

// Stands between the watch of pods and a shadow, and compares what the two schedulers do with each pod.
//
// A bind by the other scheduler is kept from the shadow until that has decided the pod too, so the result
// does not depend on which of them is faster. Memory follows the pods that exist. Pods are named by key.
class PodComparison {
 public:
  // The longest that a bind is kept back. The shadow says why a gang waits only after a quiet second.
  static constexpr Duration kMaxDelay = std::chrono::seconds(2);

  PodComparison(const SchedulerConfig& config, EventLoop& loop);

  // Returns the handler for the real watch, which passes the events on to `shadow`.
  WatchHandler Intercept(WatchHandler shadow);

  void WouldBind(const std::string& key, const std::string& node);
  void WouldKeepWaiting(const std::string& key, const k8s::PodCondition& scheduled);
  void WouldDelete(const std::string& key, const std::string& how);

  // Call it regularly, in a task of its own. Has the shadow decide again where its choices no longer fit.
  void Review(const SchedulerView& view);
  bool keeps_binds_back() const { return !kept_back_.empty(); }
  // Passes on the binds that are kept back, whether or not the shadow has decided.
  void ReleaseAll() { Release(TimePoint::max()); }
  // Logs the differences. Call it once, after a last Review. There is no view during a list.
  void LogSummary(const std::optional<SchedulerView>& view);

 private:
  // A pod of the shadow's profiles, for as long as the shadow sees it without a node.
  struct Waiter {
    Object shown;
    Object bound;  // The latest version, if its bind is kept back.
    std::string their_message;
    std::string node;  // The shadow's choice; empty if it has none.
    TimePoint chosen_at;
    k8s::PodCondition why_not;
    uint64_t listing = 0;
  };
  using Waiters = absl::btree_map<std::string, Waiter>;

  void OnUpsert(const Object& object, std::vector<WatchEvent>& out);
  void OnDelete(const WatchEvent& event, std::vector<WatchEvent>& out);
  void ForgetUnlisted();
  // Counts what became of the pod, and forgets it.
  Waiters::iterator Close(Waiters::iterator entry);
  void CountBind(const std::string& key, const Waiter& waiter);
  void ReleaseOne(const std::string& key, std::vector<WatchEvent>& out);
  // Passes on the binds of the pods that the shadow has decided, and those that are due by `until`.
  void Release(TimePoint until);
  void RetractOn(const Symbol& node, const SchedulerView& view, std::vector<WatchEvent>& out);

  EventLoop& loop_;
  absl::flat_hash_set<std::string> scheduler_names_;
  WatchHandler shadow_;
  Differences differences_;
  PartialGangs gangs_{differences_};
  Waiters waiters_;
  // The pods that the shadow would have deleted, each with the last listing that had it.
  absl::flat_hash_map<std::string, uint64_t> victims_;
  uint64_t listing_ = 0;
  bool is_listing_ = false;

  std::deque<std::pair<TimePoint, std::string>> kept_back_;
  std::vector<std::string> decided_;
  Timer release_;

  // These two are since the last Review.
  std::set<std::string> filled_nodes_;
  std::vector<std::string> bound_pods_;
};

}  // namespace muster
