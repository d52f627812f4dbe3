#pragma once

#include <string>

#include "framework/config/config.h"

namespace muster {

// `config` as a KubeSchedulerConfiguration in YAML, with every default spelled out. ReadConfig makes the same
// configuration of it. `catalog` is the one that `config` was read with.
std::string ConfigToYaml(const SchedulerConfig& config, const PluginCatalog& catalog);

}  // namespace muster
