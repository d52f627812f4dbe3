#pragma once

#include "framework/config/plugin_catalog.h"
#include "framework/plugin/gang_extension.h"

// The catalog entries of the built-in plugins. Each is defined beside its plugin, in the folder named here.
namespace muster {

// gates/, priority/ and binder/
PluginInfo SchedulingGatesInfo();  // Keeps a pod out of the queue while it has a gate.
PluginInfo PrioritySortInfo();     // Puts higher priority first, then half-bound gangs, then the older unit.
PluginInfo DefaultBinderInfo();    // Creates the pod's Binding.

// node/
PluginInfo NodeNameInfo();           // Allows only the node that spec.nodeName names.
PluginInfo NodeUnschedulableInfo();  // Rejects cordoned nodes.
PluginInfo TaintTolerationInfo();    // Rejects untolerated hard taints, and prefers few soft ones.
PluginInfo NodeAffinityInfo();       // Applies nodeSelector, node affinity, and the profile's addedAffinity.
PluginInfo NodePortsInfo();          // Rejects nodes on which a host port would clash.
PluginInfo NodeDeclaredFeaturesInfo();  // Requires the node to declare every feature that the pod needs.
PluginInfo ImageLocalityInfo();         // Prefers nodes that already have the pod's images.

// resources/
PluginInfo NodeResourcesFitInfo();    // Checks that requests fit, and scores by one of three strategies.
PluginInfo BalancedAllocationInfo();  // Prefers nodes whose resources fill evenly.

// interpod/
PluginInfo InterPodAffinityInfo();   // Applies the pod's (anti-)affinity to other pods, and theirs to it.
PluginInfo PodTopologySpreadInfo();  // Applies the pod's spread constraints, or the profile's defaults.

// volumes/ has upstream's plugins of the same names.
PluginInfo VolumeRestrictionsInfo();
PluginInfo NodeVolumeLimitsInfo();
PluginInfo VolumeBindingInfo();
PluginInfo VolumeZoneInfo();

// dra/
PluginInfo DynamicResourcesInfo();  // Allocates the devices of resource.k8s.io to pods' claims.

namespace consolidation {
// Moves running pods that have agreed to it, so that a waiting job fits.
PluginInfo ConsolidationInfo();
}  // namespace consolidation

namespace preemption {
// Evicts pods of lower priority to make room for a lone pod or a whole gang.
PluginInfo DefaultPreemptionInfo();
}  // namespace preemption

namespace provisioning {
// Asks an autoscaler for a gang's nodes, and keeps it from removing those on which room is held.
PluginInfo NodeProvisioningInfo();
}  // namespace provisioning

namespace gang {
// Says which pods form a gang, and how many must start together. It runs `extension` at postFilter.
PluginInfo GangSchedulingInfo(GangExtension::Info extension);
}  // namespace gang

namespace queues {
// Shares the cluster between teams: guarantees, limits, fair order and reclaim.
PluginInfo QueuesInfo();
}  // namespace queues

namespace reservation {
// Plans when the first waiting jobs start, and keeps later pods off their room.
GangExtension::Info ReservationsInfo();
// Keeps jobs off nodes whose maintenance they would run into.
PluginInfo NodeMaintenanceInfo();
}  // namespace reservation

namespace topology {
// Places a gang's members close together in the network, and packs accelerators.
PluginInfo TopologyPlacementInfo();
}  // namespace topology

}  // namespace muster
