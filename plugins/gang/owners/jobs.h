#pragma once

#include <optional>
#include <span>
#include <string>

#include "plugins/gang/owners/owner_watch.h"
#include "plugins/gang/owners/run.h"
#include "proto/kinds/owner_specs.h"

namespace muster::gang {

struct Job : OwnerObject {
  explicit Job(const k8s::Job& wire);
  int64_t Wanted(int64_t alive) const { return complete ? 0 : size.Wanted(done, alive); }

  owners::JobSize size;
  int64_t done = 0;  // The pods that have succeeded, and the indexes that have failed for good.
  bool suspended = false;
  bool complete = false;
  bool failed = false;
  Symbol attempt;  // Its JobSet's restart attempt.
  // What decides whether the Job outlives the deletion of its pods.
  int64_t failures = 0;
  int64_t backoff_limit = 0;
  std::optional<int64_t> backoff_limit_per_index;
  enum class OnDisruption : uint8_t { kCount, kIgnore, kFail } on_disruption = OnDisruption::kCount;
};

// Reads batch/v1 Jobs. Each Job is a run, also under a CronJob.
class Jobs final : public OwnerReader {
 public:
  explicit Jobs(OwnerIndex& index);

  std::string RunOf(const Pod& pod) const override;
  void Read(const RunContext& context, Run& run) const override;

  const OwnerWatch<Job>& watch() const { return jobs_; }
  // Says which setting would have to change for the Job to outlive the deletion of `pods`, which are its own;
  // empty if it would.
  static std::string WhyItWouldFail(const Job& job, std::span<const Pod* const> pods);

 private:
  OwnerWatch<Job> jobs_;
  OwnerWatch<OwnerObject> cron_jobs_;  // Only their marks are read.
};

}  // namespace muster::gang
