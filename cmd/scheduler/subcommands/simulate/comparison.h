#pragma once

#include <array>
#include <string>
#include <vector>

#include "cmd/scheduler/subcommands/simulate/placement_run.h"
#include "cmd/scheduler/subcommands/simulate/trace_run.h"

namespace muster {

// Two runs on the same input, side by side. They are called A and B.
struct Comparison {
  template <typename Value>
  using Both = std::array<Value, 2>;

  struct Figure {
    std::string name;
    Both<double> values;
    int decimals = 0;
  };

  // A job that fared differently.
  struct Difference {
    std::string name;
    Both<std::string> outcomes;
    double weight = 0;  // If not all can be shown, the heaviest are.
  };

  // `configs` name the profile of each run.
  std::string AsText(const Both<std::string>& configs) const;
  // `runs` is the JSON of each run alone.
  std::string AsJson(const Both<std::string>& configs, const Both<std::string>& runs) const;

  size_t jobs = 0;
  std::vector<Figure> figures;
  std::vector<Difference> differences;
};

Comparison Compare(const PlacementRun& a, const PlacementRun& b);
Comparison Compare(const TraceRun& a, const TraceRun& b);

}  // namespace muster
