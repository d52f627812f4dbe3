#pragma once

#include "framework/plugin/quotas.h"
#include "proto/scheduler.pb.h"

namespace muster::explain {

v1::Queue SummaryOf(const QueueStatus& queue);

// Lists the unit's queue and its ancestors, if it is in one. `quotas` is null while there are no queues.
void ListQueuesOf(const Unit& unit, Quotas* quotas, google::protobuf::RepeatedPtrField<v1::Queue>& queues);

}  // namespace muster::explain
