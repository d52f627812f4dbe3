#pragma once

#include "framework/config/plugin_catalog.h"

namespace muster {

// The plugins that ship with Muster.
PluginCatalog BuiltinPlugins();

}  // namespace muster
