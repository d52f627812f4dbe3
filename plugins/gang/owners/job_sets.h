#pragma once

#include <span>
#include <string>
#include <vector>

#include "plugins/gang/owners/jobs.h"
#include "plugins/gang/owners/pod_admission.h"

namespace muster::gang {

struct ReplicatedJob {
  std::string name;
  int64_t jobs = 0;
  int64_t first_global_index = 0;
  owners::JobSize size;
  std::vector<owners::JobDependency> dependencies;
  int64_t succeeded = 0;  // How many of its Jobs have, as the JobSet's status says.
  k8s::PodTemplate pod;
  // What its pods get from the JobSet and from their Job.
  Labels labels;
  Labels annotations;
};

struct JobSet : OwnerObject {
  std::vector<ReplicatedJob> roles;
  bool suspended = false;
  bool finished = false;
  int64_t restarts = 0;
  bool may_restart = false;  // The failure of any Job restarts the JobSet, and does not end it.
};

// Reads JobSets. Each restart attempt is a run, and each Job a role.
class JobSets final : public OwnerReader {
 public:
  // The arguments must outlive this object.
  JobSets(OwnerIndex& index, const PodAdmission& admission, const Jobs& jobs);

  std::string RunOf(const Pod& pod) const override;
  void Read(const RunContext& context, Run& run) const override;

  // Whether the pod is of a JobSet that would start again if the pod's Job failed.
  bool WouldRestart(const Pod& pod) const;
  // Returns the most pods that the pod's JobSet runs at once; 0 if it has none.
  int64_t SizeOf(const Pod& pod) const;
  // Gives `pods`, which are all that one replicated Job starts with, what the JobSet will add to them.
  // Returns the stages in which they are alive. It does nothing unless `owner` is a JobSet that can be read.
  StageSpan Foresee(const Symbol& ns, const OwnerRef& owner, const std::string& role_name,
                    std::span<Pod> pods) const;

 private:
  const PodAdmission& admission_;
  const OwnerWatch<Job>& jobs_;
  OwnerWatch<JobSet> sets_;
};

}  // namespace muster::gang
