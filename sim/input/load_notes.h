#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace muster::sim {

// Returns the first few of the names, and says how many more there are.
std::string SomeOf(const std::vector<std::string>& names, size_t shown = 5);

// What loading has skipped or assumed, to be reported to the user.
struct LoadNotes {
  std::vector<std::string> Messages(const std::string& scheduler_name) const;

  std::map<std::string, int64_t> skipped;  // By kind.
  int64_t replaced = 0;
  // These list workloads, each as "KIND NAMESPACE/NAME".
  std::vector<std::string> unexpanded;
  std::vector<std::string> suspended;
  std::vector<std::string> resumed;
  std::vector<std::string> admitted;
  std::vector<std::string> with_assumed_group;
  std::set<std::string> operators_schedulers;
  int64_t adopted = 0;
  int64_t nodes_without_pods = 0;
  int64_t without_storage = 0;
  std::vector<std::string> unknown_runtime_classes;
};

}  // namespace muster::sim
