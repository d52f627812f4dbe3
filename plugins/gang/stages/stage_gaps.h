#pragma once

#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "plugins/gang/stages/succeeded_pods.h"

namespace muster {

// A stage that starts once another is complete leaves a moment in which the gang has no pod. The framework
// keeps its room for a second then, and this prolongs that if the pods have succeeded and were not just
// deleted.
class StageGaps {
 public:
  // `succeeded` outlives it.
  StageGaps(PluginHost& host, const SucceededPods& succeeded) : host_(host), succeeded_(succeeded) {}

  void Assessed(const Unit& unit);
  void Forget(const std::string& key);
  void OnSucceeded(const std::string& key);

 private:
  // Pod UIDs, as of the gang's last assessment.
  struct Stage {
    std::vector<std::string> placed;
    std::vector<std::string> expected;
    Duration hold_for{};
    // Pending once the gang has no pod.
    Timer forget;
  };

  PluginHost& host_;
  const SucceededPods& succeeded_;
  absl::flat_hash_map<std::string, Stage> stages_;
};

}  // namespace muster
