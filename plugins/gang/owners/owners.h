#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plugins/gang/owners/job_sets.h"
#include "plugins/gang/owners/jobs.h"
#include "plugins/gang/owners/kueue_jobs.h"
#include "plugins/gang/owners/operator_jobs.h"
#include "plugins/gang/owners/stateful_sets.h"

namespace muster::gang {

// All the readers of owners. This is one of the SharedParts.
class Owners {
 public:
  explicit Owners(PluginHost& host);

  OwnerIndex& index() { return index_; }
  const OwnerIndex& index() const { return index_; }
  const KueueWorkloads& workloads() const { return workloads_; }
  const PodAdmission& admission() const { return admission_; }
  const JobSets& job_sets() const { return job_sets_; }
  const KueueJobs& kueue_jobs() const { return kueue_jobs_; }

  // Returns an ID for the pod's run. Pods without any owner share the empty one.
  std::string RunOf(const Pod& pod) const;
  // Sorts the gang's members, which are all real pods that have not finished, into runs, and reads those.
  std::vector<Run> Read(const RunContext& context) const;
  // Says why deleting `victims`, which are members of `gang`, could lose work or availability that a restart
  // does not bring back; empty if it could not.
  std::string WhyKeep(const Gang& gang, std::span<const PodPtr> victims) const;

 private:
  // Sets `id` as RunOf does. Returns null if no reader knows the pod's owner.
  const OwnerReader* ReaderOf(const Pod& pod, std::string& id) const;
  // Says why deleting the pods would end their jobs, or why that cannot be known; empty if it would not.
  // Unless it `may_restart_others`, a JobSet's restart counts only if it ends no pods but these.
  std::string WhyNotReplaced(std::span<const PodPtr> victims, bool may_restart_others) const;
  bool IsRollingOut(const Gang& gang) const;

  OwnerIndex index_;
  PodAdmission admission_{index_};
  KueueWorkloads workloads_{index_};
  KueueJobs kueue_jobs_{workloads_, admission_};
  Jobs jobs_{index_};
  JobSets job_sets_{index_, admission_, jobs_};
  StatefulSets stateful_sets_{index_};
  std::vector<std::unique_ptr<OwnerReader>> others_;
  std::optional<OperatorJobs> operator_jobs_;
  // The readers of whole jobs, and those of the controllers that a job may be built from, in the order in
  // which they are asked.
  std::vector<const OwnerReader*> of_jobs_;
  std::vector<const OwnerReader*> of_parts_;
};

}  // namespace muster::gang
