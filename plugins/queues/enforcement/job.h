#pragma once

#include <vector>

#include "plugins/queues/accounts/ledger.h"

namespace muster::queues {

// What a unit asks of its queue, as of its last assessment.
struct Job final : QueueEntry {
  static const Job& Of(const Unit& unit) { return static_cast<const Job&>(*unit.entry); }

  Account& queue() const { return *user->queue; }

  Account* user = nullptr;
  // What the fewest members with which it can start take at least, and what all that wait take.
  Amounts least;
  Amounts all;
  PoolMask pools = 0;  // Those that it may run in, as far as its nodeSelector shows.
  bool non_preemptible = false;

  // Its last decision sets these: the queue whose quota was in the way, and whether that was all.
  mutable Symbol blocker;
  mutable bool over_quota = false;
  mutable uint64_t extra_steps = 0;  // The work of that decision that no search has counted.
};

// Returns what the pod takes beyond the claims that others pay for already.
Amounts UnpaidDemandOf(const Pod& pod, const DemandMeter& meter, const Ledger& ledger);

// Sets `least` and `all`.
void MeasureJob(const Unit& unit, const DemandMeter& meter, const Ledger& ledger, Job& job);

}  // namespace muster::queues
