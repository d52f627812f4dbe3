#pragma once

#include <utility>
#include <vector>

#include "framework/model/pod.h"

namespace muster::reservation {

// The room that the plan gives to a job, and for how long. Its pods are placeholders.
struct Booking {
  std::vector<std::pair<PodPtr, Symbol>> pods;  // Each has the name of its node.
  Symbol queue;
  int64_t start = 0;
  int64_t end = 0;
};

}  // namespace muster::reservation
