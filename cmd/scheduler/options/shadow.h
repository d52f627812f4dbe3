#pragma once

#include "framework/config/config.h"

namespace muster {

// Prepares a configuration for deciding without writing. Turns off the election, and the plugins that would
// wait for a write or make one through an extender.
void MakeShadow(SchedulerConfig& config);

}  // namespace muster
