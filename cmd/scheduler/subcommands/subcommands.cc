#include "cmd/scheduler/subcommands/subcommands.h"

#include <algorithm>
#include <array>

#include "base/log.h"
#include "cmd/scheduler/options/version.h"
#include "cmd/scheduler/subcommands/console.h"

namespace muster {

namespace {

struct Subcommand {
  std::string_view name;
  std::string_view usage;
  int (*run)(const std::vector<std::string>& arguments, const PluginCatalog& catalog);
};

constexpr auto kSubcommands = std::to_array<Subcommand>({
    {"queue", "", RunQueue},
    {"explain", " POD|KIND/NAME", RunExplain},
    {"ui", "", RunUi},
    {"simulate", " -f FILE...", RunSimulate},
    {"check", "", RunCheck},
});

}  // namespace

std::optional<int> RunSubcommand(std::string_view program, const std::vector<std::string>& arguments,
                                 const PluginCatalog& catalog) {
  const std::string name = arguments.empty() ? "" : arguments[0];
  if (const auto* found = std::ranges::find(kSubcommands, name, &Subcommand::name);
      found != kSubcommands.end()) {
    // The scheduler's own log would be about a cluster that it does not schedule.
    log::Configure(log::Format::kText, -1);
    return found->run({arguments.begin() + 1, arguments.end()}, catalog);
  }
  if (!program.ends_with("kubectl-muster")) return std::nullopt;
  const bool wants_help = name == "-h" || name == "--help" || name == "help";
  if (name == "--version" || name == "version") {
    std::cout << "muster " << Version() << '\n';
    return 0;
  }
  std::string usage = "Usage:\n";
  for (const Subcommand& each : kSubcommands)
    usage += Cat("  kubectl muster ", each.name, each.usage, " [FLAGS]\n");
  (wants_help ? std::cout : std::cerr) << usage << "Each has --help.\n";
  return wants_help ? 0 : console::kBadInput;
}

}  // namespace muster
