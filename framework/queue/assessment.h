#pragma once

#include <vector>

#include "framework/holds/hold_ledger.h"
#include "framework/queue/queued_unit.h"

namespace muster {

// The result of running PreEnqueue for a unit. A member is "ours" if it names one of our profiles.
struct Assessment {
  Unit unit;
  // The profile of the first unplaced member of ours, or else of the first of ours; null if there is none.
  const Profile* profile = nullptr;
  // Whether its members that want a node, if it has any, may be tried.
  bool passed = false;
  Verdict gang_verdict;
  // Whether the GangPlugin has yet to learn which gang a member is in, which usually takes only a moment.
  bool awaits_gang = false;
  // Why the members wait. Gated ones are left out, because the API server reports those.
  std::vector<Rejection> rejections;
  std::vector<WaitCondition> conditions;
};

// Runs PreEnqueue for each unplaced member and then for the gang. `queued` has a member of ours.
Assessment Assess(const QueuedUnit& queued, const HoldLedger& holds);
// Describes a gang whose members are all taken for ready, whatever keeps it waiting.
Unit DescribeAsReady(const QueuedUnit& queued);

// See PluginHost::GangOf. `reader` describes a gang that has no member of ours.
Unit SnapshotOf(const QueuedUnit& queued, const HoldLedger& holds, const Profile* reader);

}  // namespace muster
