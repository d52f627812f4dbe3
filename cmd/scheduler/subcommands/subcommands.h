#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/config/plugin_catalog.h"

namespace muster {

// Runs the subcommand that the arguments begin with, and returns its exit code. Returns nullopt if they are
// the scheduler's flags, which they never are for a `program` called kubectl-muster.
std::optional<int> RunSubcommand(std::string_view program, const std::vector<std::string>& arguments,
                                 const PluginCatalog& catalog);

// Each takes the arguments after its name.
int RunUi(const std::vector<std::string>& arguments, const PluginCatalog& catalog);
int RunCheck(const std::vector<std::string>& arguments, const PluginCatalog& catalog);
int RunExplain(const std::vector<std::string>& arguments, const PluginCatalog& catalog);
int RunQueue(const std::vector<std::string>& arguments, const PluginCatalog& catalog);
int RunSimulate(const std::vector<std::string>& arguments, const PluginCatalog& catalog);

}  // namespace muster
