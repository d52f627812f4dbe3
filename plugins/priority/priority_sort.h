#pragma once

#include "framework/config/plugin_catalog.h"

namespace muster {

// PrioritySort: higher priority first, then the older unit.
PluginInfo PrioritySortInfo();

}  // namespace muster
