#pragma once

#include <string>

#include "framework/config/config.h"

namespace muster {

// /configz: the configuration in effect as JSON under "componentconfig", without private keys.
absl::StatusOr<std::string> ConfigPage(const SchedulerConfig& config, const PluginCatalog& catalog);

}  // namespace muster
