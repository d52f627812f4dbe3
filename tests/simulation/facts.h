#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "proto/api_server.h"
#include "tests/simulation/scenario.h"

namespace muster::test {

struct PodFacts {
  std::string uid;
  int job = 0;
  std::optional<int> machine;
  bool gated = false;
  bool terminating = false;
  bool nominated = false;
  // Its condition DisruptionTarget is True.
  bool marked = false;
  std::string claim;
};

// The cluster as some watches have shown it, read without any of the scheduler's code.
struct Facts {
  // Ignores types that it does not keep.
  void Apply(const WatchSpec& spec, const WatchEvent& event);

  // Members that are bound and not terminating.
  int Running(int job) const;
  // Whether the job has enough pods that wait, ungated, to reach its minimum or to add to it.
  bool Waits(const Scenario& scenario, int job) const;
  // Whether there is room for those, if the other jobs below `priority` were gone.
  bool Fits(const Scenario& scenario, int job, int priority = 0) const;

  std::map<std::string, PodFacts> pods;
  std::set<int> machines;
  // "NODE/DEVICE", by the name of the claim.
  std::map<std::string, std::vector<std::string>> allocations;
};

// Those that Facts keeps.
std::vector<WatchSpec> FactWatches();

}  // namespace muster::test
