#pragma once

#include "framework/config/plugin_catalog.h"

namespace muster {

// DefaultBinder: creates the pod's Binding.
PluginInfo DefaultBinderInfo();

}  // namespace muster
