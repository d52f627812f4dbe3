#pragma once

#include "framework/config/plugin_catalog.h"

namespace muster {

// The whole `muster` program. A binary with plugins of its own passes them beside BuiltinPlugins().
//
// Returns the exit code if the scheduler does not start. Once it has, the process ends inside this call,
// without running destructors.
int Main(int argc, char** argv, const PluginCatalog& catalog);

}  // namespace muster
