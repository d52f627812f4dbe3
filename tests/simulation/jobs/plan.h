#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "tests/simulation/jobs/objects.h"
#include "tests/support/random_objects.h"

// All that a seed decides in advance.
namespace muster::test::jobs {

enum class JobKind : uint8_t {
  kJob,
  kCronJob,
  kDeployment,
  kStatefulSet,
  kJobSet,
  kLeaderWorkerSet,
  kMpiJob,
  kSparkApplication,
  kVolcanoJob,
  kPodGroup,
};

enum class Dialect : uint8_t {
  kNone,
  kTemplate,    // muster.sched/min-count on the pod template.
  kLabel,       // The same, with the gang label.
  kOwner,       // muster.sched/min-count on the owner.
  kOwnerLabel,  // The same, with the gang label on the template.
  kVolcano,
  kCoscheduling,
  kUpstream,
  kKueue,
};

// When a role's pods are created.
enum class Begins : uint8_t { kWithPrevious, kAfterReady, kAfterComplete };

struct RolePlan {
  std::string name;
  int pods = 1;
  // The Jobs of a JobSet's role, each with `pods` pods.
  int replicas = 1;
  Shape shape{.cpu = 1};
  int priority = 0;
  Begins start = Begins::kWithPrevious;
};

struct LifeEvent {
  enum class Type : uint8_t {
    kLosePod,
    // A pod is lost, and other pods take all free room for longer than releaseTimeout.
    kCrowdOut,
    kFailPod,
    kCollectPods,
    kSuspend,
    kResize,
    kRollOut,
  };

  Duration at{};
  Type type = Type::kLosePod;
  // The new size, or a number that picks the pod.
  int number = 0;
};

struct JobPlan {
  int TotalPods() const;
  bool is_service() const;
  std::string Describe() const;

  std::string name;
  JobKind kind = JobKind::kJob;
  Dialect dialect = Dialect::kNone;
  std::vector<RolePlan> roles;
  // The size that the dialect states.
  int stated = 1;

  // For Jobs. A negative limit is unset.
  int completions = 0;
  bool indexed = false;
  int backoff_limit = 6;
  int backoff_limit_per_index = -1;
  int max_failed_indexes = -1;
  bool ignores_disruption = false;
  // Kueue admits only this many pods, if it is above 0.
  int partial = 0;
  bool elastic = false;

  // For Deployments. With both 0, the strategy is Recreate.
  int max_surge = 0;
  int max_unavailable = 0;
  // OrderedReady for a StatefulSet, and InOrder for a JobSet.
  bool ordered = false;
  bool exclusive = false;
  // The groups of each LeaderWorkerSet, and the sets that share a gang.
  int groups = 1;
  int sets = 1;

  Duration arrives{};
  // How long the controller takes to react, a pod to become Ready, to do its work and to terminate.
  Duration lag = std::chrono::milliseconds(10);
  Duration startup = std::chrono::seconds(1);
  Duration work = std::chrono::seconds(10);
  Duration grace = std::chrono::seconds(1);
  // The pods of a plain Job end at different times, this far apart.
  Duration stagger{};
  std::vector<LifeEvent> events;
};

struct NodePlan {
  Shape size;
  int rack = 0;
};

// A pod of another scheduler that is there from the start.
struct FillerPlan {
  int node = 0;
  Shape shape;
  Duration leaves{};
};

struct RestartPlan {
  Duration at{};
  // From `at` on, Muster dies after this many binds, or else after this many tasks.
  int count = 1;
  bool counts_binds = false;
};

struct Plan {
  std::string Describe() const;

  std::vector<NodePlan> nodes;
  std::vector<JobPlan> jobs;
  std::vector<FillerPlan> fillers;
  std::vector<RestartPlan> restarts;
  Duration max_watch_delay{};
  Duration max_request_delay{};
  bool releases = false;
};

// Each job fits on the empty cluster at its largest.
Plan DrawPlan(Dice& dice);

std::string NameOf(JobKind kind);
std::string NameOf(Dialect dialect);
std::string NameOf(LifeEvent::Type type);
std::string SecondsText(Duration time);

}  // namespace muster::test::jobs
