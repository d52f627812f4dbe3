#pragma once

#include <vector>

#include "framework/cluster/hold_ledger.h"
#include "framework/queue/queued_unit.h"

namespace muster {

// What PreEnqueue makes of a unit.
struct Assessment {
  // Whether it may be tried.
  bool ready = false;
  Verdict gang_verdict;
  // Why its members wait, except for gated ones: the API server has said that.
  std::vector<Rejection> rejections;
  std::vector<WaitCondition> conditions;
};

// Runs PreEnqueue for each unplaced member and then for the gang, and rebuilds `queued.unit` and its profile.
Assessment Assess(QueuedUnit& queued, const HoldLedger& holds);

}  // namespace muster
