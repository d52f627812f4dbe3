#pragma once

#include "framework/plugin/queue_points.h"

namespace muster {

// The order in which units get their turn: that of the QueueSort plugin, and among equals that of arrival.
// The queue, reservations and explanations all ask this class.
class QueueOrder {
 public:
  explicit QueueOrder(const QueueSortPlugin& sort) : sort_(&sort) {}

  // Returns whether `a` goes before `b`.
  bool operator()(const Unit& a, const Unit& b) const {
    return sort_->Less(a, b) || (!sort_->Less(b, a) && a.arrival < b.arrival);
  }

 private:
  const QueueSortPlugin* sort_;
};

}  // namespace muster
