#pragma once

#include <array>

#include "proto/resource_type.h"

// The kinds of object that Muster knows besides those of resource_type.h. A list of versions has the newest
// first.
namespace muster {

namespace k8s {
class PodGroup;
}

// access.proto: the kinds by which Muster's own server authenticates and authorizes its callers.
extern const ResourceType kTokenReviews;
extern const ResourceType kSubjectAccessReviews;
extern const ResourceType kConfigMaps;

// admission.proto
extern const ResourceType kPriorityClasses;
extern const ResourceType kRuntimeClasses;
extern const ResourceType kLimitRanges;
inline constexpr std::array kAdmissionTypes = {&kPriorityClasses, &kRuntimeClasses, &kLimitRanges};

// autoscaling.proto
extern const ResourceType kPodTemplates;
extern const ResourceType kProvisioningRequests;
extern const ResourceType kCapacityBuffers;
extern const ResourceType kCapacityBuffersV1alpha1;
extern const ResourceType kKarpenterNodePools;

// custom_groups.proto
extern const ResourceType kCoschedulingGroups;
extern const ResourceType kVolcanoGroups;
extern const ResourceType kKaiGroups;

// devices.proto
extern const ResourceType kDeviceClasses;
extern const ResourceType kResourceSlices;
extern const ResourceType kResourceClaims;
extern const ResourceType kResourceClaimTemplates;
extern const ResourceType kDeviceTaintRules;
extern const ResourceType kDeviceTaintRulesV1beta2;
extern const ResourceType kDeviceTaintRulesV1alpha3;
inline constexpr std::array kDeviceTaintRuleVersions = {&kDeviceTaintRules, &kDeviceTaintRulesV1beta2,
                                                        &kDeviceTaintRulesV1alpha3};

// disruption.proto
extern const ResourceType kDisruptionBudgets;
extern const ResourceType kDeleteOptions;
extern const ResourceType kEvictions;

// owners.proto
extern const ResourceType kLeaderWorkerSets;
extern const ResourceType kJobSets;
extern const ResourceType kVolcanoJobs;
extern const ResourceType kMpiJobs;
extern const ResourceType kSparkApplications;
extern const ResourceType kKueueWorkloads;
extern const ResourceType kKueueWorkloadsV1beta1;
extern const ResourceType kKueueFlavors;
extern const ResourceType kKueueFlavorsV1beta1;
extern const ResourceType kKueueChecks;
extern const ResourceType kKueueChecksV1beta1;

// pod_group.proto
extern const ResourceType kPodGroupsV1alpha3;
extern const ResourceType kPodGroupsV1alpha2;
extern const ResourceType kCompositePodGroups;
extern const ResourceType kWorkloadsV1alpha1;
inline constexpr std::array kPodGroupVersions = {&kPodGroups, &kPodGroupsV1alpha3, &kPodGroupsV1alpha2};

// Converts an object of any of kPodGroupVersions to the newest version.
k8s::PodGroup NewestPodGroup(const google::protobuf::Message& object);

// queues.proto
extern const ResourceType kVolcanoQueues;
extern const ResourceType kKaiQueues;
extern const ResourceType kElasticQuotas;
inline constexpr std::array kQueueTypes = {&kVolcanoQueues, &kKaiQueues, &kElasticQuotas};

// quota.proto
extern const ResourceType kResourceQuotas;

// selecting.proto
extern const ResourceType kNamespaces;
extern const ResourceType kServices;
extern const ResourceType kReplicationControllers;
extern const ResourceType kReplicaSets;
extern const ResourceType kStatefulSets;

// storage.proto
extern const ResourceType kPersistentVolumes;
extern const ResourceType kVolumeClaims;
extern const ResourceType kStorageClasses;
extern const ResourceType kCsiDrivers;
extern const ResourceType kCsiNodes;
extern const ResourceType kStorageCapacities;
extern const ResourceType kVolumeAttachments;

// workloads.proto
extern const ResourceType kJobs;
extern const ResourceType kCronJobs;
extern const ResourceType kDeployments;

// topology.proto
extern const ResourceType kKaiTopologies;
extern const ResourceType kHyperNodes;
extern const ResourceType kKueueTopologies;
extern const ResourceType kKueueTopologiesV1beta1;
extern const ResourceType kKueueTopologiesV1alpha1;
inline constexpr std::array kKueueTopologyVersions = {&kKueueTopologies, &kKueueTopologiesV1beta1,
                                                      &kKueueTopologiesV1alpha1};

}  // namespace muster
