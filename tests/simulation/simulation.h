#pragma once

#include <string>
#include <vector>

#include "tests/simulation/process.h"

namespace muster::test {

// A fault in the scheduler, put there to show that the checker would find it.
struct Plant {
  // The `plugins` of the profile.
  std::string plugins = "{}";
  std::vector<PluginInfo> extra;
  Process::Blindness blindness;
};

// Runs two replicas through a seed's storm of faults, and on until all jobs have finished. Returns the first
// violation; empty if there is none.
std::string Simulate(unsigned seed, const Plant& plant = {});

}  // namespace muster::test
