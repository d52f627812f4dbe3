#pragma once

#include <string>
#include <vector>

#include "explain/overview.h"
#include "sim/trace/figures.h"

// Any thread may call these.
namespace muster::explain {

// The load over time and the totals of a replayed trace.
struct History {
  std::vector<sim::Load> loads;
  int64_t gpus = 0;
  sim::Figures figures;
};

// Returns one self-contained HTML page, whose script draws the overview. `history` may be null.
std::string RenderPage(const std::string& title, v1::Overview overview, const History* history = nullptr);

// Returns the overview as that script reads it.
std::string PageData(const v1::Overview& overview);

}  // namespace muster::explain
