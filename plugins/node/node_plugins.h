#pragma once

#include "framework/config/plugin_catalog.h"

namespace muster {

// NodeName: only the node that spec.nodeName names.
PluginInfo NodeNameInfo();

// NodeUnschedulable: no cordoned node.
PluginInfo NodeUnschedulableInfo();

// TaintToleration: no untolerated hard taint, and few soft ones.
PluginInfo TaintTolerationInfo();

// NodeAffinity: nodeSelector, node affinity, and the profile's addedAffinity.
PluginInfo NodeAffinityInfo();

// NodePorts: no clash of host ports.
PluginInfo NodePortsInfo();

// NodeDeclaredFeatures: the node declares every feature that the pod needs.
PluginInfo NodeDeclaredFeaturesInfo();

// ImageLocality: prefers nodes that already have the pod's images.
PluginInfo ImageLocalityInfo();

}  // namespace muster
