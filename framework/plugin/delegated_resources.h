#pragma once

#include <functional>

#include <absl/container/node_hash_map.h>

#include "framework/model/symbol.h"

namespace muster {

class PluginHost;

// A shared part. It names the resources that one plugin of a profile provides on the nodes whose allocatable
// lacks them, so that another does not turn those nodes down.
class DelegatedResources {
 public:
  // Null while the profile has no such plugin.
  using Test = std::function<bool(const Symbol& resource)>;

  explicit DelegatedResources(PluginHost& /*host*/) {}

  void Delegate(const Symbol& scheduler_name, Test test) { tests_[scheduler_name] = std::move(test); }
  // Stays valid, and may be asked for before Delegate.
  const Test& In(const Symbol& scheduler_name) { return tests_[scheduler_name]; }

 private:
  absl::node_hash_map<Symbol, Test> tests_;
};

}  // namespace muster
