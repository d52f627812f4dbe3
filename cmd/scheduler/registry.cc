#include "cmd/scheduler/registry.h"

#include "plugins/builtin.h"

namespace muster {

PluginCatalog BuiltinPlugins() {
  // Upstream's order, which decides the reason that is reported for a node that several filters reject.
  PluginCatalog catalog{SchedulingGatesInfo(),
                        PrioritySortInfo(),
                        NodeUnschedulableInfo(),
                        NodeNameInfo(),
                        TaintTolerationInfo(),
                        NodeAffinityInfo(),
                        NodePortsInfo(),
                        queues::QueuesInfo(),
                        NodeResourcesFitInfo(),
                        VolumeRestrictionsInfo(),
                        NodeVolumeLimitsInfo(),
                        VolumeBindingInfo(),
                        VolumeZoneInfo(),
                        PodTopologySpreadInfo(),
                        InterPodAffinityInfo(),
                        DynamicResourcesInfo(),
                        consolidation::ConsolidationInfo(),
                        preemption::DefaultPreemptionInfo(),
                        provisioning::NodeProvisioningInfo(),
                        BalancedAllocationInfo(),
                        ImageLocalityInfo(),
                        DefaultBinderInfo(),
                        NodeDeclaredFeaturesInfo(),
                        reservation::NodeMaintenanceInfo(),
                        gang::GangSchedulingInfo(reservation::ReservationsInfo()),
                        topology::TopologyPlacementInfo()};
  for (PluginInfo& plugin : catalog) plugin.on_by_default = true;
  return catalog;
}

}  // namespace muster
