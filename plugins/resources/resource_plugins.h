#pragma once

#include "framework/config/plugin_catalog.h"

namespace muster {

// NodeResourcesFit: requests fit; scores by one of three strategies.
PluginInfo NodeResourcesFitInfo();

// NodeResourcesBalancedAllocation: prefers nodes whose resources fill evenly.
PluginInfo BalancedAllocationInfo();

}  // namespace muster
