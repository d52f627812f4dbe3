#include "proto/kinds/kinds.h"

#include "proto/kinds/access.pb.h"
#include "proto/kinds/admission.pb.h"
#include "proto/kinds/autoscaling.pb.h"
#include "proto/kinds/custom_groups.pb.h"
#include "proto/kinds/devices.pb.h"
#include "proto/kinds/disruption.pb.h"
#include "proto/kinds/owners.pb.h"
#include "proto/kinds/queues.pb.h"
#include "proto/kinds/quota.pb.h"
#include "proto/kinds/selecting.pb.h"
#include "proto/kinds/storage.pb.h"
#include "proto/kinds/topology.pb.h"
#include "proto/kinds/workloads.pb.h"
#include "proto/pod_group.pb.h"

namespace muster {
namespace {

// Returns another API version of a kind, for one whose versions share a message.
constexpr ResourceType AtVersion(ResourceType type, std::string_view version) {
  type.version = version;
  return type;
}

}  // namespace

constexpr ResourceType kTokenReviews{"authentication.k8s.io", "v1", "tokenreviews", "TokenReview",
                                     PrototypeOf<k8s::TokenReview>};
constexpr ResourceType kSubjectAccessReviews{"authorization.k8s.io", "v1", "subjectaccessreviews",
                                             "SubjectAccessReview", PrototypeOf<k8s::SubjectAccessReview>};
constexpr ResourceType kConfigMaps{"", "v1", "configmaps", "ConfigMap", PrototypeOf<k8s::ConfigMap>};

constexpr ResourceType kPriorityClasses{"scheduling.k8s.io", "v1", "priorityclasses", "PriorityClass",
                                        PrototypeOf<k8s::PriorityClass>};
constexpr ResourceType kRuntimeClasses{"node.k8s.io", "v1", "runtimeclasses", "RuntimeClass",
                                       PrototypeOf<k8s::RuntimeClass>};
constexpr ResourceType kLimitRanges{"", "v1", "limitranges", "LimitRange", PrototypeOf<k8s::LimitRange>};

constexpr ResourceType kPodTemplates{"", "v1", "podtemplates", "PodTemplate",
                                     PrototypeOf<k8s::StoredPodTemplate>};
constexpr ResourceType kProvisioningRequests{"autoscaling.x-k8s.io", "v1", "provisioningrequests",
                                             "ProvisioningRequest", PrototypeOf<k8s::ProvisioningRequest>};
constexpr ResourceType kCapacityBuffers{"autoscaling.x-k8s.io", "v1beta1", "capacitybuffers",
                                        "CapacityBuffer", PrototypeOf<k8s::CapacityBuffer>};
constexpr ResourceType kCapacityBuffersV1alpha1 = AtVersion(kCapacityBuffers, "v1alpha1");
constexpr ResourceType kKarpenterNodePools{"karpenter.sh", "v1", "nodepools", "NodePool",
                                           PrototypeOf<k8s::KarpenterNodePool>};

constexpr ResourceType kCoschedulingGroups{"scheduling.x-k8s.io", "v1alpha1", "podgroups", "PodGroup",
                                           PrototypeOf<k8s::CoschedulingPodGroup>};
constexpr ResourceType kVolcanoGroups{"scheduling.volcano.sh", "v1beta1", "podgroups", "PodGroup",
                                      PrototypeOf<k8s::VolcanoPodGroup>};
constexpr ResourceType kKaiGroups{"scheduling.run.ai", "v2alpha2", "podgroups", "PodGroup",
                                  PrototypeOf<k8s::KaiPodGroup>};

constexpr ResourceType kDeviceClasses{"resource.k8s.io", "v1", "deviceclasses", "DeviceClass",
                                      PrototypeOf<k8s::DeviceClass>};
constexpr ResourceType kResourceSlices{"resource.k8s.io", "v1", "resourceslices", "ResourceSlice",
                                       PrototypeOf<k8s::ResourceSlice>};
constexpr ResourceType kResourceClaims{"resource.k8s.io", "v1", "resourceclaims", "ResourceClaim",
                                       PrototypeOf<k8s::ResourceClaim>};
constexpr ResourceType kResourceClaimTemplates{"resource.k8s.io", "v1", "resourceclaimtemplates",
                                               "ResourceClaimTemplate",
                                               PrototypeOf<k8s::ResourceClaimTemplate>};
constexpr ResourceType kDeviceTaintRules{"resource.k8s.io", "v1", "devicetaintrules", "DeviceTaintRule",
                                         PrototypeOf<k8s::DeviceTaintRule>};
constexpr ResourceType kDeviceTaintRulesV1beta2 = AtVersion(kDeviceTaintRules, "v1beta2");
constexpr ResourceType kDeviceTaintRulesV1alpha3 = AtVersion(kDeviceTaintRules, "v1alpha3");

constexpr ResourceType kDisruptionBudgets{"policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget",
                                          PrototypeOf<k8s::PodDisruptionBudget>};
constexpr ResourceType kDeleteOptions{"", "v1", "", "DeleteOptions", PrototypeOf<k8s::DeleteOptions>};
constexpr ResourceType kEvictions{"policy", "v1", "", "Eviction", PrototypeOf<k8s::Eviction>};

constexpr ResourceType kLeaderWorkerSets{"leaderworkerset.x-k8s.io", "v1", "leaderworkersets",
                                         "LeaderWorkerSet", PrototypeOf<k8s::LeaderWorkerSet>};
constexpr ResourceType kJobSets{"jobset.x-k8s.io", "v1alpha2", "jobsets", "JobSet", PrototypeOf<k8s::JobSet>};
constexpr ResourceType kVolcanoJobs{"batch.volcano.sh", "v1alpha1", "jobs", "Job",
                                    PrototypeOf<k8s::VolcanoJob>};
constexpr ResourceType kMpiJobs{"kubeflow.org", "v2beta1", "mpijobs", "MPIJob", PrototypeOf<k8s::MpiJob>};
constexpr ResourceType kSparkApplications{"sparkoperator.k8s.io", "v1beta2", "sparkapplications",
                                          "SparkApplication", PrototypeOf<k8s::SparkApplication>};
constexpr ResourceType kKueueWorkloads{"kueue.x-k8s.io", "v1beta2", "workloads", "Workload",
                                       PrototypeOf<k8s::KueueWorkload>};
constexpr ResourceType kKueueWorkloadsV1beta1 = AtVersion(kKueueWorkloads, "v1beta1");
constexpr ResourceType kKueueFlavors{"kueue.x-k8s.io", "v1beta2", "resourceflavors", "ResourceFlavor",
                                     PrototypeOf<k8s::KueueFlavor>};
constexpr ResourceType kKueueFlavorsV1beta1 = AtVersion(kKueueFlavors, "v1beta1");
constexpr ResourceType kKueueChecks{"kueue.x-k8s.io", "v1beta2", "admissionchecks", "AdmissionCheck",
                                    PrototypeOf<k8s::KueueAdmissionCheck>};
constexpr ResourceType kKueueChecksV1beta1 = AtVersion(kKueueChecks, "v1beta1");

constexpr ResourceType kPodGroupsV1alpha3{"scheduling.k8s.io", "v1alpha3", "podgroups", "PodGroup",
                                          PrototypeOf<k8s::PodGroup>};
constexpr ResourceType kPodGroupsV1alpha2{"scheduling.k8s.io", "v1alpha2", "podgroups", "PodGroup",
                                          PrototypeOf<k8s::PodGroupV1alpha2>};
constexpr ResourceType kCompositePodGroups{"scheduling.k8s.io", "v1alpha3", "compositepodgroups",
                                           "CompositePodGroup", PrototypeOf<k8s::CompositePodGroup>};
constexpr ResourceType kWorkloadsV1alpha1{"scheduling.k8s.io", "v1alpha1", "workloads", "Workload",
                                          PrototypeOf<k8s::WorkloadV1alpha1>};

constexpr ResourceType kVolcanoQueues{"scheduling.volcano.sh", "v1beta1", "queues", "Queue",
                                      PrototypeOf<k8s::VolcanoQueue>};
constexpr ResourceType kKaiQueues{"scheduling.run.ai", "v2", "queues", "Queue", PrototypeOf<k8s::KaiQueue>};
constexpr ResourceType kElasticQuotas{"scheduling.x-k8s.io", "v1alpha1", "elasticquotas", "ElasticQuota",
                                      PrototypeOf<k8s::ElasticQuota>};

constexpr ResourceType kResourceQuotas{"", "v1", "resourcequotas", "ResourceQuota",
                                       PrototypeOf<k8s::ResourceQuota>};

constexpr ResourceType kNamespaces{"", "v1", "namespaces", "Namespace", PrototypeOf<k8s::Namespace>};
constexpr ResourceType kServices{"", "v1", "services", "Service", PrototypeOf<k8s::SelectingByLabels>};
constexpr ResourceType kReplicationControllers{"", "v1", "replicationcontrollers", "ReplicationController",
                                               PrototypeOf<k8s::SelectingByLabels>};
constexpr ResourceType kReplicaSets{"apps", "v1", "replicasets", "ReplicaSet",
                                    PrototypeOf<k8s::SelectingBySelector>};
constexpr ResourceType kStatefulSets{"apps", "v1", "statefulsets", "StatefulSet",
                                     PrototypeOf<k8s::SelectingBySelector>};

constexpr ResourceType kPersistentVolumes{"", "v1", "persistentvolumes", "PersistentVolume",
                                          PrototypeOf<k8s::PersistentVolume>};
constexpr ResourceType kVolumeClaims{"", "v1", "persistentvolumeclaims", "PersistentVolumeClaim",
                                     PrototypeOf<k8s::PersistentVolumeClaim>};
constexpr ResourceType kStorageClasses{"storage.k8s.io", "v1", "storageclasses", "StorageClass",
                                       PrototypeOf<k8s::StorageClass>};
constexpr ResourceType kCsiDrivers{"storage.k8s.io", "v1", "csidrivers", "CSIDriver",
                                   PrototypeOf<k8s::CsiDriver>};
constexpr ResourceType kCsiNodes{"storage.k8s.io", "v1", "csinodes", "CSINode", PrototypeOf<k8s::CsiNode>};
constexpr ResourceType kStorageCapacities{"storage.k8s.io", "v1", "csistoragecapacities",
                                          "CSIStorageCapacity", PrototypeOf<k8s::CsiStorageCapacity>};
constexpr ResourceType kVolumeAttachments{"storage.k8s.io", "v1", "volumeattachments", "VolumeAttachment",
                                          PrototypeOf<k8s::VolumeAttachment>};

constexpr ResourceType kJobs{"batch", "v1", "jobs", "Job", PrototypeOf<k8s::Job>};
constexpr ResourceType kCronJobs{"batch", "v1", "cronjobs", "CronJob", PrototypeOf<k8s::CronJob>};
constexpr ResourceType kDeployments{"apps", "v1", "deployments", "Deployment", PrototypeOf<k8s::Deployment>};

constexpr ResourceType kKaiTopologies{"kai.scheduler", "v1alpha1", "topologies", "Topology",
                                      PrototypeOf<k8s::KaiTopology>};
constexpr ResourceType kHyperNodes{"topology.volcano.sh", "v1alpha1", "hypernodes", "HyperNode",
                                   PrototypeOf<k8s::HyperNode>};
constexpr ResourceType kKueueTopologies{"kueue.x-k8s.io", "v1beta2", "topologies", "Topology",
                                        PrototypeOf<k8s::KueueTopology>};
constexpr ResourceType kKueueTopologiesV1beta1 = AtVersion(kKueueTopologies, "v1beta1");
constexpr ResourceType kKueueTopologiesV1alpha1 = AtVersion(kKueueTopologies, "v1alpha1");

k8s::PodGroup NewestPodGroup(const google::protobuf::Message& object) {
  const auto* old = dynamic_cast<const k8s::PodGroupV1alpha2*>(&object);
  if (old == nullptr) return dynamic_cast<const k8s::PodGroup&>(object);
  k8s::PodGroup group;
  *group.mutable_metadata() = old->metadata();
  *group.mutable_status() = old->status();
  k8s::PodGroupSpec& spec = *group.mutable_spec();
  *spec.mutable_scheduling_policy() = old->spec().scheduling_policy();
  *spec.mutable_scheduling_constraints() = old->spec().scheduling_constraints();
  *spec.mutable_resource_claims() = old->spec().resource_claims();
  if (old->spec().has_priority()) spec.set_priority(old->spec().priority());
  if (old->spec().disruption_mode() == "Pod") spec.mutable_disruption_mode()->mutable_single();
  if (old->spec().disruption_mode() == "PodGroup") spec.mutable_disruption_mode()->mutable_all();
  return group;
}

}  // namespace muster
