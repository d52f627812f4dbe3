#pragma once

#include "framework/config/plugin_catalog.h"

// These stand under the names of plugins that Muster does not have yet. Profiles that name them load, and a
// pod that needs one stays Pending and says so, instead of being bound with a hard constraint unchecked.
namespace muster {

PluginInfo UncheckedClaimsInfo();

}  // namespace muster
