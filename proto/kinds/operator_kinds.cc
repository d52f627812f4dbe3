#include "proto/kinds/operator_kinds.h"

#include "proto/kinds/metadata.pb.h"

namespace muster {
namespace {

constexpr ResourceType MetadataOnly(std::string_view group, std::string_view version, std::string_view plural,
                                    std::string_view kind) {
  return {group, version, plural, kind, PrototypeOf<k8s::PartialObjectMetadata>};
}

}  // namespace

constexpr std::array<ResourceType, 7> kKubeflowJobs{
    MetadataOnly("kubeflow.org", "v1", "pytorchjobs", "PyTorchJob"),
    MetadataOnly("kubeflow.org", "v1", "tfjobs", "TFJob"),
    MetadataOnly("kubeflow.org", "v1", "xgboostjobs", "XGBoostJob"),
    MetadataOnly("kubeflow.org", "v1", "paddlejobs", "PaddleJob"),
    MetadataOnly("kubeflow.org", "v1", "jaxjobs", "JAXJob"),
    MetadataOnly("kubeflow.org", "v1", "mxjobs", "MXJob"),
    MetadataOnly("kubeflow.org", "v1", "mpijobs", "MPIJob"),
};
constexpr ResourceType kTrainJobs = MetadataOnly("trainer.kubeflow.org", "v1alpha1", "trainjobs", "TrainJob");
constexpr ResourceType kRayClusters = MetadataOnly("ray.io", "v1", "rayclusters", "RayCluster");
constexpr ResourceType kRayJobs = MetadataOnly("ray.io", "v1", "rayjobs", "RayJob");

bool IsMetadataOnly(const ResourceType& type) {
  return type.prototype == PrototypeOf<k8s::PartialObjectMetadata>;
}

}  // namespace muster
