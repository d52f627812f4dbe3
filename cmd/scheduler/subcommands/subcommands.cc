#include "cmd/scheduler/subcommands/subcommands.h"

#include "base/log.h"
#include "cmd/scheduler/options/version.h"
#include "cmd/scheduler/subcommands/console.h"

namespace muster {

std::optional<int> RunSubcommand(std::string_view program, const std::vector<std::string>& arguments,
                                 const PluginCatalog& catalog) {
  const std::string name = arguments.empty() ? "" : arguments[0];
  if (name == "explain" || name == "queue" || name == "simulate") {
    // The scheduler's own log would be about a cluster that it does not schedule.
    log::Configure(log::Format::kText, -1);
    return (name == "explain" ? RunExplain
            : name == "queue" ? RunQueue
                              : RunSimulate)({arguments.begin() + 1, arguments.end()}, catalog);
  }
  if (!program.ends_with("kubectl-muster")) return std::nullopt;
  const bool wants_help = name == "-h" || name == "--help" || name == "help";
  if (name == "--version" || name == "version") {
    std::cout << "muster " << Version() << '\n';
    return 0;
  }
  (wants_help ? std::cout : std::cerr)
      << "Usage:\n  kubectl muster queue [FLAGS]\n  kubectl muster explain POD|gang/NAME [FLAGS]\n  kubectl "
         "muster simulate -f FILE... [FLAGS]\nEach has --help.\n";
  return wants_help ? 0 : console::kBadInput;
}

}  // namespace muster
