#pragma once

#include <optional>
#include <ostream>
#include <string>

#include "tests/simulation/jobs/oracle.h"

namespace muster::test::jobs {

struct Outcome {
  std::optional<Finding> finding;
  int starts_checked = 0;
  int finished = 0;
  // Jobs that blocked each other through no fault of the scheduler, and that their users deleted.
  int given_up = 0;
};

// A fault to plant, which the oracle must find.
struct Sabotage {
  // The profile's `plugins`.
  std::string plugins = "{}";
  // The oracle is told that the scheduler deletes each pod, some time after it bound it.
  bool deletes = false;
  // The scheduler stays down after its first crash.
  bool stays_down = false;
};

// Runs the jobs of one seed to their end, or to the first finding. `trace` may be null.
Outcome SimulateJobs(unsigned seed, std::ostream* trace = nullptr, const Sabotage& sabotage = {});

}  // namespace muster::test::jobs
