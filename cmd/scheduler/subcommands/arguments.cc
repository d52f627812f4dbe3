#include "cmd/scheduler/subcommands/arguments.h"

#include <algorithm>

#include "base/go_duration.h"
#include "base/spelling.h"
#include "base/text.h"

namespace muster {

SubcommandParser::SubcommandParser(const std::string& name, const std::string& purpose,
                                   CommonArguments& common)
    : app_(purpose + "\n", Cat("muster ", name)), common_(common) {
  app_.get_formatter()->column_width(38);
  app_.set_help_flag("-h,--help", "Print this help and exit");
}

void SubcommandParser::Text(const std::string& name, const std::string& placeholder, std::string& target,
                            const std::string& help) {
  app_.add_option(name, target, help)->type_name(placeholder)->take_last();
}

absl::Status SubcommandParser::Parse(const std::vector<std::string>& arguments,
                                     const std::string& namespace_help) {
  std::string output = "text";
  std::string timeout = FormatGoDuration(common_.timeout);
  Text("-n,--namespace", "NAME", common_.ns, namespace_help);
  Text("-o,--output", "FORMAT", output, "text (the default) or json");
  app_.add_option("--config", common_.configs,
                  "The scheduler's KubeSchedulerConfiguration. Default: one profile, muster")
      ->type_name("FILE")
      ->allow_extra_args(false);
  Text("--kubeconfig", "FILE", common_.kubeconfig,
       "Default: $KUBECONFIG, the pod's service account, then ~/.kube/config");
  Text("--context", "NAME", common_.context, "Of the kubeconfig. Default: its current one");
  Text("--request-timeout", "DURATION", timeout, "Give up on a server that is silent for this long (30s)");
  try {
    std::vector<std::string> spelled = AsCli11Wants(arguments);
    app_.parse(spelled);
  } catch (const CLI::CallForHelp&) {
    common_.help = app_.help();
    return absl::OkStatus();
  } catch (const CLI::Error& error) {
    return absl::InvalidArgumentError(error.what());
  }
  if (output != "text" && output != "json")
    return absl::InvalidArgumentError(Cat("--output: expected text or json, found ", Quoted(output)));
  common_.json = output == "json";
  common_.timeout = ParseGoDuration(timeout).value_or(Duration::zero());
  if (common_.timeout <= Duration::zero() || common_.timeout > std::chrono::hours(24))
    return absl::InvalidArgumentError(
        Cat("--request-timeout: expected a duration up to a day, such as 15s, found ", Quoted(timeout)));
  return absl::OkStatus();
}

// Returns the arguments reversed, with kubectl's -o=json as two words. Throws for an unknown flag, without
// showing its value.
std::vector<std::string> SubcommandParser::AsCli11Wants(const std::vector<std::string>& arguments) const {
  std::vector<std::string> known;
  for (const CLI::Option* option : app_.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  std::vector<std::string> spelled;
  for (const std::string& argument : arguments) {
    const std::string name = argument.substr(0, argument.find('='));
    if (name.size() > 2 && name.starts_with("--") && std::ranges::count(known, name) == 0)
      throw CLI::ValidationError(
          Cat("unknown flag ", Truncated(name, 80), DidYouMean(name, {known.begin(), known.end()})));
    const bool is_short_with_value = name.size() == 2 && name[0] == '-' && argument.size() > 2;
    spelled.push_back(is_short_with_value ? name : argument);
    if (is_short_with_value) spelled.push_back(argument.substr(3));
  }
  std::ranges::reverse(spelled);
  return spelled;
}

}  // namespace muster
