#pragma once

#include <array>

#include "proto/resource_type.h"

// The kinds of operators' jobs of which only the metadata is read.
namespace muster {

// Those of Kubeflow's training operator. Its MPIJob is not the MPI operator's, which is kMpiJobs.
extern const std::array<ResourceType, 7> kKubeflowJobs;
extern const ResourceType kTrainJobs;
extern const ResourceType kRayClusters;
extern const ResourceType kRayJobs;

bool IsMetadataOnly(const ResourceType& type);

}  // namespace muster
