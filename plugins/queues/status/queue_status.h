#pragma once

#include "framework/plugin/quotas.h"
#include "plugins/queues/fairness/fair_shares.h"

namespace muster::queues {

// Lists each resource that the queue has terms for, uses or waits for. `gpu` is left out if it would only
// repeat another.
QueueStatus StatusOf(const Account& queue, const QueueTree& tree, FairShares& shares);

}  // namespace muster::queues
