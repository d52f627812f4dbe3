#pragma once

#include <span>
#include <string>

#include "plugins/gang/owners/kueue_workloads.h"
#include "plugins/gang/owners/pod_admission.h"
#include "plugins/gang/owners/run.h"

namespace muster::gang {

// Reads a job of any kind from its Kueue Workload, which has the pod templates, but neither the order in
// which pods are created nor whether they are replaced.
class KueueJobs final : public OwnerReader {
 public:
  // The arguments must outlive this object.
  KueueJobs(const KueueWorkloads& workloads, const PodAdmission& admission)
      : workloads_(workloads), admission_(admission) {}

  std::string RunOf(const Pod& pod) const override;
  void Read(const RunContext& context, Run& run) const override;

  // Whether the pod is of a job of several pod sets, which its own controller knows only a part of.
  bool Outranks(const Pod& pod) const;
  // Gives the `missing` pods of a run what Kueue will add to the real ones. Returns why that cannot be read
  // for now, or else an empty string.
  std::string Update(std::span<const Pod* const> present, std::span<Pod* const> missing) const;
  // Does the same for the pods of one set, with the flavors that can be read.
  void Assign(const KueuePodSet& set, const std::vector<const Pod*>& present,
              const std::vector<Pod*>& missing) const;

 private:
  const KueueWorkloads& workloads_;
  const PodAdmission& admission_;
};

}  // namespace muster::gang
