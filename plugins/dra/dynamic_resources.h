#pragma once

#include "framework/config/plugin_catalog.h"

namespace muster {

// Allocates the devices of resource.k8s.io to pods' claims.
PluginInfo DynamicResourcesInfo();

}  // namespace muster
