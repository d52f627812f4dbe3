#include "tests/simulation/jobs/plan.h"

#include <array>

#include <absl/strings/str_cat.h>

#include "base/text.h"

namespace muster::test::jobs {
namespace {

std::string ShapeText(const Shape& shape) { return Cat(shape.cpu, " cpu ", shape.gpus, " gpu"); }

}  // namespace

std::string NameOf(JobKind kind) {
  constexpr std::array kNames = {"Job",        "CronJob",         "Deployment", "StatefulSet",
                                 "JobSet",     "LeaderWorkerSet", "MPIJob",     "SparkApplication",
                                 "VolcanoJob", "PodGroup"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string NameOf(Dialect dialect) {
  constexpr std::array kNames = {"no mark",
                                 "min-count on the template",
                                 "gang label and min-count on the template",
                                 "min-count on the owner",
                                 "gang label on the template and min-count on the owner",
                                 "Volcano PodGroup",
                                 "Coscheduling PodGroup",
                                 "upstream PodGroup",
                                 "Kueue"};
  return kNames.at(static_cast<size_t>(dialect));
}

std::string NameOf(LifeEvent::Type type) {
  constexpr std::array kNames = {"lose a pod", "crowd out a pod", "fail a pod", "collect pods",
                                 "suspend",    "resize",          "roll out"};
  return kNames.at(static_cast<size_t>(type));
}

std::string SecondsText(Duration time) {
  const int64_t millis = std::chrono::round<std::chrono::milliseconds>(time).count();
  return absl::StrCat(millis / 1000, ".", absl::Dec(millis % 1000, absl::kZeroPad3), "s");
}

int JobPlan::TotalPods() const {
  int total = 0;
  for (const RolePlan& role : roles) total += role.pods * role.replicas;
  return total;
}

bool JobPlan::is_service() const {
  return kind == JobKind::kDeployment || kind == JobKind::kStatefulSet || kind == JobKind::kLeaderWorkerSet;
}

std::string JobPlan::Describe() const {
  constexpr std::array kStarts = {"", ", after Ready", ", after Complete"};
  std::string text = Cat(name, ": ", NameOf(kind), ", ", NameOf(dialect), ", size ", stated);
  if (completions > 0) text += Cat(", completions ", completions);
  if (indexed) text += ", Indexed";
  if (backoff_limit != JobPlan().backoff_limit) text += Cat(", backoffLimit ", backoff_limit);
  if (backoff_limit_per_index >= 0) text += Cat(", backoffLimitPerIndex ", backoff_limit_per_index);
  if (max_failed_indexes >= 0) text += Cat(", maxFailedIndexes ", max_failed_indexes);
  if (ignores_disruption) text += ", ignores DisruptionTarget";
  if (partial > 0) text += Cat(", admitted with ", partial);
  if (elastic) text += ", elastic";
  if (kind == JobKind::kDeployment)
    text += Cat(", maxSurge ", max_surge, ", maxUnavailable ", max_unavailable);
  if (ordered) text += ", ordered";
  if (exclusive) text += ", exclusive-topology";
  if (kind == JobKind::kLeaderWorkerSet) text += Cat(", ", sets, " sets of ", groups, " groups");
  text += Cat("\n  arrives ", SecondsText(arrives), ", lag ", SecondsText(lag), ", startup ",
              SecondsText(startup), ", work ", SecondsText(work), ", stagger ", SecondsText(stagger),
              ", grace ", SecondsText(grace), "\n");
  for (const RolePlan& role : roles) {
    text +=
        Cat("  role ", role.name, ": ", role.replicas, " x ", role.pods, " pods of ", ShapeText(role.shape),
            ", priority ", role.priority, kStarts.at(static_cast<size_t>(role.start)), "\n");
  }
  return text;
}

std::string Plan::Describe() const {
  std::string text =
      Cat("watches up to ", SecondsText(max_watch_delay), " late, requests up to ",
          SecondsText(max_request_delay), releases ? ", with" : ", without", " releaseTimeout\n");
  for (size_t i = 0; i < nodes.size(); ++i)
    text += Cat("n", i, ": ", ShapeText(nodes[i].size), ", rack r", nodes[i].rack, "\n");
  for (const FillerPlan& filler : fillers)
    text += Cat("filler on n", filler.node, ": ", ShapeText(filler.shape), " until ",
                SecondsText(filler.leaves), "\n");
  for (const JobPlan& job : jobs) text += job.Describe();
  return text;
}

}  // namespace muster::test::jobs
