#pragma once

#include <functional>

#include "base/event_loop.h"
#include "plugins/queues/accounts/queue_tree.h"

namespace muster::queues {

// Shields the jobs that have not run for their queue's minimum runtime yet.
class MinRuntime {
 public:
  // `on_ripe` is called when a job that was shielded no longer is.
  MinRuntime(EventLoop& loop, const QueueTree& tree, std::function<void()> on_ripe)
      : loop_(loop), tree_(tree), on_ripe_(std::move(on_ripe)) {}

  // See Quotas::IsTooYoung. `queue` is the pod's, and is defined.
  bool Shields(const Pod& pod, const Unit* gang, const Account& queue, const Symbol& preemptors_queue);

 private:
  Duration RuntimeOf(const Account& queue, const Symbol& preemptors_queue) const;

  EventLoop& loop_;
  const QueueTree& tree_;
  std::function<void()> on_ripe_;
  Timer next_ripe_;
  absl::Time next_ripe_at_;
};

}  // namespace muster::queues
