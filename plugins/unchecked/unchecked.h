#pragma once

#include <string_view>

#include "framework/config/plugin_catalog.h"

namespace muster {

// Stands under the name of a plugin that Muster does not have yet. Profiles that name it load, and a pod that
// needs it stays Pending and says so, instead of being bound with a hard constraint unchecked.
PluginInfo UncheckedInfo(std::string_view name);

}  // namespace muster
