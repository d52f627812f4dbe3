#pragma once

#include "framework/config/plugin_catalog.h"

namespace muster {

PluginInfo TopologyPlacementInfo();

}  // namespace muster
