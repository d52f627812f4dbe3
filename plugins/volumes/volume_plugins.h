#pragma once

#include "framework/config/plugin_catalog.h"

namespace muster {

// Upstream's plugins of the same names.
PluginInfo VolumeRestrictionsInfo();
PluginInfo NodeVolumeLimitsInfo();
PluginInfo VolumeBindingInfo();
PluginInfo VolumeZoneInfo();

}  // namespace muster
