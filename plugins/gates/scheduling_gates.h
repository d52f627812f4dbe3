#pragma once

#include "framework/config/plugin_catalog.h"

namespace muster {

// SchedulingGates: keeps a pod out of the queue while it has a gate.
PluginInfo SchedulingGatesInfo();

}  // namespace muster
