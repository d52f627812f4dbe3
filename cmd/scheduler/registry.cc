#include "cmd/scheduler/registry.h"

namespace muster {

PluginCatalog BuiltinPlugins() { return {}; }

}  // namespace muster
