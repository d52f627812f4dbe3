#pragma once

#include "framework/victims/evictor.h"
#include "plugins/queues/accounts/ledger.h"
#include "plugins/queues/enforcement/rights.h"

namespace muster::queues {

// What the checks of a unit's quota read.
struct QuotaState {
  const ClusterState& cluster;
  const QueueTree& tree;
  const NodePools& pools;
  const DemandMeter& meter;
  const Ledger& ledger;
  FairShares& shares;
  const Rights& rights;
  const Evictor& evictor;
};

}  // namespace muster::queues
