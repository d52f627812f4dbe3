#pragma once

#include "framework/config/plugin_catalog.h"

namespace muster {

// DefaultPreemption: evicts pods of lower priority from one node to make room for a lone pod.
PluginInfo DefaultPreemptionInfo();

}  // namespace muster
