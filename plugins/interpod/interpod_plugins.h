#pragma once

#include "framework/config/plugin_catalog.h"

namespace muster {

// InterPodAffinity: the pod's affinity and anti-affinity to other pods, and theirs to it.
PluginInfo InterPodAffinityInfo();

// PodTopologySpread: the pod's spread constraints, or the profile's defaults.
PluginInfo PodTopologySpreadInfo();

}  // namespace muster
