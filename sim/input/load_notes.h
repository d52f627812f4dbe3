#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace muster::sim {

// What loading has skipped or assumed, to be reported to the user.
struct LoadNotes {
  std::vector<std::string> Messages(const std::string& scheduler_name) const;

  std::map<std::string, int64_t> skipped;  // By kind.
  int64_t replaced = 0;
  int64_t unexpanded = 0;
  int64_t suspended = 0;
  int64_t later_stages = 0;
  int64_t adopted = 0;
  int64_t nodes_without_pods = 0;
  int64_t without_storage = 0;
  std::vector<std::string> unknown_runtime_classes;
};

}  // namespace muster::sim
