#pragma once

#include <string>
#include <vector>

#include "cmd/scheduler/subcommands/sandbox.h"
#include "explain/overview.h"

namespace muster {

// What became of the pods that waited at the start of a simulation, and of those that followed them.
struct PlacementRun {
  struct PodOutcome {
    std::string ns;
    std::string name;
    std::string node;  // Empty if the pod still waits. For an evicted pod, where it was.
    std::string reason;
    bool completed = false;  // It ran to its end, so that a later stage could begin.
  };

  // A gang, the lone pods of one controller, or one pod.
  struct Job {
    // For a gang this covers all its members; for lone pods, only those that waited.
    v1::Gang summary;
    std::vector<PodOutcome> pods;
  };

  bool all_placed() const;
  std::string AsText() const;
  std::string AsJson() const;

  // By namespace and name.
  std::vector<Job> jobs;
  std::vector<PodOutcome> evicted;
  sim::Omissions omissions;
  v1::Overview overview;
};

// Schedules for some virtual minutes: long enough for a gang to reserve room by default.
PlacementRun PlaceWaitingPods(Sandbox& sandbox);

}  // namespace muster
