#pragma once

#include <chrono>
#include <string>

#include "base/event_loop.h"

namespace muster::gang {

// GangScheduling's pluginConfig.
struct GangArgs {
  // Whether an autoscaler adds nodes to the cluster.
  enum class Autoscaler : uint8_t { kAuto, kPresent, kAbsent };

  // Whether to write phase Inqueue on a Volcano PodGroup that has no pods yet.
  bool admit_volcano_groups = false;
  // Whether the first stage of a gang whose pods come in stages binds only if the later ones fit too.
  bool check_whole_group = true;
  // How long room is held for pods that do not exist yet, after the gang's last progress.
  Duration hold_timeout = std::chrono::minutes(15);
  // How long a gang may run below its minimum before its bound pods are deleted; zero for no limit.
  Duration release_timeout{};
  Autoscaler autoscaler = Autoscaler::kAuto;
  // The controllerName of the AdmissionChecks to serve; empty for none.
  std::string admission_check = "muster.sched/placement";
};

}  // namespace muster::gang
