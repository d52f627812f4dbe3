#include "explain/queue_summary.h"

#include <algorithm>
#include <limits>

namespace muster::explain {
namespace {

// Returns whether this is the sum of all accelerators, and says no more than the line of one of them.
bool Repeats(const QueueStatus::Resource& sum, const QueueStatus& queue) {
  if (sum.name != "gpu" || sum.guaranteed > 0 || sum.limit) return false;
  return std::ranges::any_of(queue.resources, [&](const QueueStatus::Resource& each) {
    return &each != &sum &&
           std::tie(each.pool, each.allocated, each.held, each.waiting) ==
               std::tie(sum.pool, sum.allocated, sum.held, sum.waiting) &&
           each.name.find('/') != std::string::npos;
  });
}

}  // namespace

v1::Queue SummaryOf(const QueueStatus& queue) {
  v1::Queue summary;
  summary.set_name(queue.key.text());
  summary.set_parent(queue.parent.text());
  summary.set_problem(queue.problem);
  for (const QueueStatus::Resource& each : queue.resources) {
    if (Repeats(each, queue)) continue;
    v1::Queue::Resource& resource = *summary.add_resources();
    resource.set_name(each.name);
    resource.set_pool(each.pool);
    resource.set_allocated(each.allocated);
    resource.set_held(each.held);
    resource.set_waiting(each.waiting);
    resource.set_guaranteed(each.guaranteed);
    resource.set_fair_share(each.fair_share);
    resource.set_limit(each.limit.value_or(std::numeric_limits<double>::infinity()));
  }
  return summary;
}

void ListQueuesOf(const Unit& unit, Quotas* quotas, google::protobuf::RepeatedPtrField<v1::Queue>& queues) {
  if (quotas == nullptr) return;
  for (const QueueStatus& queue : quotas->DescribePath(unit.queue)) *queues.Add() = SummaryOf(queue);
}

}  // namespace muster::explain
