#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/document.h"
#include "framework/config/config.h"

namespace muster {

inline constexpr std::string_view kConfigApiVersion = "kubescheduler.config.k8s.io/v1";
inline constexpr std::string_view kConfigKind = "KubeSchedulerConfiguration";
inline constexpr int64_t kUpstreamParallelism = 16;

// Reads `profiles` from the root of a file, giving one default profile if it has none. Mistakes are recorded
// on the document.
std::vector<ProfileConfig> ReadProfiles(const Field& root, const PluginCatalog& catalog,
                                        const std::vector<ExtenderConfig>& extenders,
                                        std::vector<std::string>& warnings);

}  // namespace muster
