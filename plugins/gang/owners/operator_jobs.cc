#include "plugins/gang/owners/operator_jobs.h"

#include "plugins/gang/dialects/well_known_keys.h"
#include "proto/kinds/metadata.pb.h"
#include "proto/kinds/operator_kinds.h"

namespace muster::gang {
namespace {

OwnerObject OperatorJobFromWire(const k8s::PartialObjectMetadata& wire) { return {wire.metadata(), ""}; }

// A RayJob's RayCluster has copies of all its marks. Its submitter comes only once that cluster runs, and is
// no member of the gang, so it takes only the marks that say who pays and for how long.
OwnerObject RayJobFromWire(const k8s::PartialObjectMetadata& wire) {
  OwnerObject job(wire.metadata(), "");
  for (Labels* marks : {&job.label_marks, &job.marks}) {
    Labels kept;
    CopyKeys(*marks, kept,
             {Symbol("muster.sched/queue"), Symbol("muster.sched/user"), Symbol("muster.sched/time-limit")});
    *marks = std::move(kept);
  }
  return job;
}

}  // namespace

OperatorJobs::OperatorJobs(OwnerIndex& index) {
  for (const ResourceType& type : kKubeflowJobs) watches_.emplace_back(index, type, OperatorJobFromWire);
  watches_.emplace_back(index, kTrainJobs, OperatorJobFromWire);
  watches_.emplace_back(index, kRayClusters, OperatorJobFromWire);
  watches_.emplace_back(index, kRayJobs, RayJobFromWire);
}

}  // namespace muster::gang
