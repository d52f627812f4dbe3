#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/simulation/jobs/cluster.h"
#include "tests/simulation/jobs/models/model.h"

namespace muster::test::jobs {

inline constexpr const char* kStartsInPart = "starts in part";
inline constexpr const char* kHangs = "hangs";
inline constexpr const char* kDeletes = "deletes";

struct Finding {
  std::string invariant;
  std::string job_kind;
  std::string text;
};

// Checks the scheduler against what the models know, and allows for what it cannot have seen yet.
class Oracle {
 public:
  explicit Oracle(Cluster& cluster);

  // Call this after each change to a job or its pods.
  void Observe(const Model& model);
  void OnPodChange(const PodRecord& pod);
  // Call this for a life event, after which a job may be short through no fault of the scheduler.
  void OnDisturbed(const JobPlan& job) { disturbed_at_[&job] = cluster_.now(); }
  void OnCrash() { crashed_at_ = cluster_.now(); }
  void OnBindSent(const PodRecord& pod, const std::string& commit);
  void OnDeleteSent(const PodRecord& pod, const Model& model);
  // Call this when nothing has moved for long. Returns the job that its user should give up, unless the
  // scheduler is to blame.
  const JobPlan* OnStall(const std::vector<const JobPlan*>& unfinished);
  void Fail(const char* invariant, const JobPlan& job, const std::string& text);

  const std::optional<Finding>& finding() const { return finding_; }
  int starts_checked() const { return starts_checked_; }

 private:
  struct Run {
    const JobPlan* job = nullptr;
    std::vector<const PodRecord*> pods;
    // Each demand, with the time from which it held.
    std::vector<std::pair<Duration, Demand>> history;
    bool has_succeeded = false;
    std::optional<Duration> last_bind_or_use;
    std::optional<Duration> last_loss;
    // It has fewer pods on nodes than its minimum, and some pod waits.
    bool is_short = false;
    bool is_releasable = false;
    std::optional<Duration> last_releasable;
    std::map<std::string, int> commits;
  };

  bool IsRecent(const std::optional<Duration>& time) const {
    return time && *time >= cluster_.now() - blind_for_;
  }
  void CheckStart(const std::string& name, const std::string& commit, Duration at, const Room& room);
  Room RoomSeenBy(const Run& run) const;
  bool HasRoom(const Run& run) const;
  static bool CanFinish(const Run& run);
  static bool IsPartlyBound(const Run& run);

  Cluster& cluster_;
  // How long a change may take to reach the scheduler, and its answer to come back.
  Duration blind_for_;
  std::map<std::string, Run> runs_;
  std::map<const JobPlan*, std::optional<Duration>> disturbed_at_;
  std::set<const PodRecord*> judged_losses_;
  std::optional<Duration> crashed_at_;
  std::optional<Finding> finding_;
  int starts_checked_ = 0;
};

}  // namespace muster::test::jobs
