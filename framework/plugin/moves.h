#pragma once

#include <vector>

#include "framework/plugin/cycle_points.h"

// This header is not installed.
namespace muster {

struct MoveForesight {
  struct Step {
    PodPtr pod;
    Symbol to;
  };

  std::vector<Step> steps;  // Empty if no move makes room.
  // Why the scheduler will not make the move by itself; empty if it will.
  std::string obstacle;
};

// Lets a PostFilter plugin that moves running pods say which it would move. The call has no effect.
class MoveForesightPlugin : public virtual Plugin {
 public:
  // Prefers pods that have agreed to move, and else counts on those that have not.
  virtual MoveForesight ForeseeMove(const Unit& unit, WhatIf& what_if) = 0;
};

}  // namespace muster
