#pragma once

#include <set>
#include <string>

#include "cmd/scheduler/subcommands/check/inventory.h"

namespace muster::check {

// Muster as it would run after taking over some scheduler names, on a copy of what is checked.
struct Takeover {
  // Returns the args that the configuration gives a plugin in the profile of this name; absent if none.
  Field ArgsOf(const std::string& scheduler_name, std::string_view plugin) const;
  // Returns them from the first profile that has any, for a plugin whose profiles share them.
  Field SharedArgsOf(std::string_view plugin) const;
  // Returns the scheduler of a template, which may name none. In files that is the first of those checked.
  std::string SchedulerFor(const std::string& named) const;
  bool CoversNamespace(const std::string& name) const { return ns.empty() || name.empty() || name == ns; }
  sim::ObjectStore& store() const { return sandbox.server.store(); }

  const SchedulerConfig& config;
  const Inventory& inventory;
  Sandbox& sandbox;
  std::set<std::string> scheduler_names;
  std::string ns;  // If it is set, only this namespace's workloads are checked.
};

// Returns the names to check: those given, or else those of the configuration file, or else those in use. The
// default scheduler's is among the last only if no other is in use. Gives `config` a profile for each.
std::set<std::string> TakeOverNames(const std::vector<std::string>& given, const Inventory& inventory,
                                    SchedulerConfig& config, Findings& findings);

// Reports what the profiles lack, as against the settings of the scheduler that they replace.
void CheckProfiles(const Takeover& takeover, Findings& findings);

}  // namespace muster::check
