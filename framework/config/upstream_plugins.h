#pragma once

#include <string_view>

#include "base/document_tree.h"

// What the file format, and the schedulers that share it, say about plugins of given names.
namespace muster {

// The plugin whose `ignoredResources` the extenders' `ignoredByScheduler` replaces.
inline constexpr std::string_view kResourceFitPlugin = "NodeResourcesFit";

// The defaults of a plugin's args; null if the format gives it none.
document::ValuePtr DefaultArgsOf(std::string_view plugin);

// What to use in place of a plugin that another scheduler has; empty if we know of nothing.
std::string_view ReplacementFor(std::string_view plugin);

}  // namespace muster
