#include "framework/queue/unit_meter.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "framework/placement/decision.h"
#include "framework/plugin/profile.h"

namespace muster {
namespace {

const metrics::Gauges kPendingPods("scheduler_pending_pods", "Pods that wait, by queue.", {"queue"});
const metrics::Gauges kUnschedulablePods(
    "scheduler_unschedulable_pods", "Pods in the unschedulable queue, for each filter that rejects them.",
    {"plugin", "profile"});
const metrics::Counters kIncomingPods("scheduler_queue_incoming_pods_total",
                                      "Pods that entered a queue, by queue and cause.", {"queue", "event"});
const metrics::Counters kAttempts("scheduler_schedule_attempts_total",
                                  "Attempts to schedule a pod, by result.", {"result", "profile"});
const metrics::Histograms kAttemptDurations("scheduler_scheduling_attempt_duration_seconds",
                                            "From the start of a decision to the pod's bind or rejection.",
                                            {"result", "profile"}, metrics::Exponential(0.001, 2, 15));
const metrics::Histograms kAlgorithmDurations("scheduler_scheduling_algorithm_duration_seconds",
                                              "Time to decide one lone pod or one whole gang.", {},
                                              metrics::Exponential(0.001, 2, 15));
const metrics::Histograms kPodAttempts("scheduler_pod_scheduling_attempts",
                                       "Attempts that a bound pod needed.", {},
                                       metrics::Exponential(1, 2, 5));
const metrics::Histograms kPodDurations("scheduler_pod_scheduling_sli_duration_seconds",
                                        "From when a pod could first be tried to its bind.", {"attempts"},
                                        metrics::Exponential(0.01, 2, 20));
const metrics::Gauges kPendingGangs("muster_pending_gangs",
                                    "Gangs below their minimum that have members waiting, by queue.",
                                    {"queue"});
const metrics::Histograms kGangSizes("muster_gang_size", "Members of each gang that started.", {},
                                     metrics::Exponential(1, 2, 15));
const metrics::Histograms kGangWaits("muster_gang_wait_seconds",
                                     "From the creation of a gang's oldest member to its first binds.",
                                     {"size"}, metrics::Exponential(2, 2, 18));

constexpr auto kQueueNames = std::to_array<std::string_view>({"active", "backoff", "unschedulable", "gated"});
constexpr int kMaxAttemptsNamed = 15;

struct SizeClass {
  size_t largest;
  std::string_view name;
};
constexpr auto kSizeClasses =
    std::to_array<SizeClass>({{8, "1-8"}, {64, "9-64"}, {512, "65-512"}, {SIZE_MAX, "513+"}});

// These series are looked up once, since every pod passes through them.
struct CommonSeries {
  CommonSeries() {
    for (const std::string_view queue : kQueueNames) {
      pods.push_back(kPendingPods.With({queue}));
      gangs.push_back(kPendingGangs.With({queue}));
      new_pods.push_back(kIncomingPods.With({queue, "UnschedulablePodAdd"}));
    }
    for (const SizeClass& size : kSizeClasses) kGangWaits.With({size.name});
  }

  // These two are indexed by UnitMeter::Queue.
  std::vector<metrics::Gauge> pods;
  std::vector<metrics::Gauge> gangs;
  std::vector<metrics::Counter> new_pods;
  metrics::Histogram algorithm = kAlgorithmDurations.With();
  metrics::Histogram attempts = kPodAttempts.With();
  metrics::Histogram bound_at_first_attempt = kPodDurations.With({"1"});
};

const CommonSeries& Common() {
  static const CommonSeries kSeries;
  return kSeries;
}

class ResultSeries {
 public:
  ResultSeries(std::string_view result, std::string_view profile)
      : count_(kAttempts.With({result, profile})), duration_(kAttemptDurations.With({result, profile})) {}

  void Observe(Duration took) const {
    count_.Add();
    duration_.Observe(took);
  }

 private:
  metrics::Counter count_;
  metrics::Histogram duration_;
};

struct ProfileSeries {
  explicit ProfileSeries(std::string_view name)
      : scheduled("scheduled", name), unschedulable("unschedulable", name), error("error", name) {}

  const ResultSeries& Failed(Verdict::Code code) const {
    return Verdict{code}.does_not_fit() || code == Verdict::Code::kOverQuota ? unschedulable : error;
  }

  ResultSeries scheduled;
  ResultSeries unschedulable;
  ResultSeries error;
};

const ProfileSeries& SeriesOf(const Profile& profile) {
  thread_local std::map<std::string, ProfileSeries> by_name;
  const std::string& name = profile.scheduler_name.text();
  return by_name.try_emplace(name, name).first->second;
}

// The new part is added before the old one goes, so a scrape in between never misses it.
void ShowUnder(std::optional<metrics::GaugePart>& share, metrics::Gauge gauge, size_t count) {
  if (count == 0) {
    share.reset();
  } else {
    share = metrics::GaugePart(gauge, static_cast<double>(count));
  }
}

}  // namespace

void UnitMeter::Announce(const Profile& profile) {
  Common();
  SeriesOf(profile);
}

void UnitMeter::GangStarted(const Unit& unit, absl::Time now) {
  const size_t size = unit.gang->members.size();
  kGangSizes.With().Observe(static_cast<double>(size));
  // The API server's clock may be ahead of ours.
  const double waited = std::max(0.0, absl::ToDoubleSeconds(now - absl::FromUnixSeconds(unit.created_at)));
  kGangWaits.With({std::ranges::lower_bound(kSizeClasses, size, {}, &SizeClass::largest)->name})
      .Observe(waited);
}

void UnitMeter::Assessed(const Unit& unit, bool may_be_tried, TimePoint now) {
  // The metrics count pods that exist.
  stands_in_ = unit.stands_in() || (!unit.blocked.empty() && unit.blocked[0]->stand_in);
  if (stands_in_) return;
  constexpr auto kGated = static_cast<size_t>(Queue::kGated);
  const size_t ready = may_be_tried ? unit.ready.size() : 0;
  const size_t blocked = unit.blocked.size() + unit.ready.size() - ready;
  if (blocked > blocked_) Common().new_pods[kGated].Add(static_cast<double>(blocked - blocked_));
  blocked_ = blocked;
  ShowUnder(blocked_pods_, Common().pods[kGated], blocked);
  rejected_pods_.clear();

  if (ready > 0 && !waiting_) {
    waiting_since_ = now;
    attempts_ = 0;
  }
  waiting_ = ready > 0;
  if (ready != ready_) queue_.reset();
  ready_ = ready;
  lacks_minimum_ = unit.gang && unit.needed > 0 && ready + blocked > 0;
  if (ready == 0) Show(Queue::kGated);
}

void UnitMeter::Enter(Queue queue, std::string_view event) {
  if (ready_ == 0 || queue_ == queue) return;
  const auto index = static_cast<size_t>(queue);
  if (event.empty() && attempts_ > 0) event = queue_ == Queue::kBackoff ? "BackoffComplete" : "Requeue";
  const metrics::Counter incoming =
      event.empty() ? Common().new_pods[index] : kIncomingPods.With({kQueueNames[index], event});
  incoming.Add(static_cast<double>(ready_));
  Show(queue);
}

void UnitMeter::Show(Queue queue) {
  queue_ = queue;
  ShowUnder(ready_pods_, Common().pods[static_cast<size_t>(queue)], ready_);
  ShowUnder(gang_, Common().gangs[static_cast<size_t>(queue)], lacks_minimum_ ? 1 : 0);
}

void UnitMeter::Decided(const Profile& profile, const Decision& decision, TimePoint began, TimePoint now) {
  // The unit stays active, and its attempt is counted once the plugin has its answer.
  if (decision.awaits_advice || stands_in_) return;
  ++attempts_;
  attempt_began_ = began;
  Common().algorithm.Observe(now - began);
  if (!decision.plan.empty()) {
    const auto planned =
        std::ranges::count_if(decision.plan, [](const Assignment& each) { return !each.pod->expected; });
    ready_ -= std::min(ready_, static_cast<size_t>(planned));
    lacks_minimum_ = false;
    Show(Queue::kActive);
    return;
  }
  bool erred = decision.retry;
  for (const Rejection& rejection : decision.rejections) {
    SeriesOf(profile).Failed(rejection.code).Observe(now - began);
    erred = erred || rejection.code == Verdict::Code::kError;
  }
  Enter(erred ? Queue::kBackoff : Queue::kUnschedulable, "ScheduleAttemptFailure");
  for (const size_t plugin : decision.rejecting_plugins) {
    rejected_pods_.emplace_back(
        kUnschedulablePods.With({profile.plugins[plugin].name, profile.scheduler_name.text()}),
        static_cast<double>(ready_));
  }
}

void UnitMeter::Bound(const Profile& profile, TimePoint now) const {
  // A pod that changed units on its way to a node has left its history behind.
  const bool known = attempts_ > 0;
  SeriesOf(profile).scheduled.Observe(known ? now - attempt_began_ : Duration::zero());
  if (!known) return;
  Common().attempts.Observe(attempts_);
  const metrics::Histogram waits =
      attempts_ == 1
          ? Common().bound_at_first_attempt
          : kPodDurations.With({attempts_ < kMaxAttemptsNamed ? std::to_string(attempts_) : "15+"});
  waits.Observe(now - waiting_since_);
}

void UnitMeter::Returned(const Profile& profile, const Verdict& why, TimePoint now) const {
  SeriesOf(profile).Failed(why.code).Observe(attempts_ > 0 ? now - attempt_began_ : Duration::zero());
}

}  // namespace muster
