#pragma once

#include <optional>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <absl/status/statusor.h>

#include "base/event_loop.h"

// What the command lines of all subcommands share.
namespace muster {

struct CommonArguments {
  // Returns the last --config; empty for the default profile.
  std::string config() const { return configs.empty() ? "" : configs.back(); }

  // The text of --help: print it and exit.
  std::optional<std::string> help;
  std::vector<std::string> configs;
  std::string kubeconfig;
  std::string context;
  std::string ns;
  bool json = false;
  Duration timeout = std::chrono::seconds(30);
};

class SubcommandParser {
 public:
  SubcommandParser(const std::string& name, const std::string& purpose, CommonArguments& common);

  CLI::App& app() { return app_; }
  void Text(const std::string& name, const std::string& placeholder, std::string& target,
            const std::string& help);

  // Adds the common flags, and parses the arguments after the subcommand's name.
  absl::Status Parse(const std::vector<std::string>& arguments, const std::string& namespace_help);

 private:
  std::vector<std::string> AsCli11Wants(const std::vector<std::string>& arguments) const;

  CLI::App app_;
  CommonArguments& common_;
};

}  // namespace muster
