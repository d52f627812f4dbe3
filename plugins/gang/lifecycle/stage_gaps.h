#pragma once

#include <map>
#include <string>
#include <vector>

#include "plugins/gang/lifecycle/succeeded_pods.h"

namespace muster::gang {

// Keeps a gang's room between two stages, when the gang briefly has no pod. The framework keeps its holds for
// one second then. This class extends them if the last pods succeeded, and were not just deleted.
class StageGaps {
 public:
  // `succeeded` must outlive this object.
  StageGaps(PluginHost& host, const SucceededPods& succeeded) : host_(host), succeeded_(succeeded) {}

  void Assessed(const Unit& unit);
  void Forget(const std::string& key);
  // `key` is that of the pod's first dialect, with which the keys of separate runs begin.
  void OnSucceeded(const std::string& key);

 private:
  // The state of a gang as of its last assessment.
  struct Stage {
    std::vector<PodPtr> placed;
    Duration hold_timeout{};
    Timer forget;  // Runs once the gang has no pod.
  };

  PluginHost& host_;
  const SucceededPods& succeeded_;
  std::map<std::string, Stage> stages_;
};

}  // namespace muster::gang
