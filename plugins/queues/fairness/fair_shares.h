#pragma once

#include <span>
#include <vector>

#include "plugins/queues/accounts/queue_tree.h"

namespace muster::queues {

// One of the siblings that divide an amount.
struct Claimant {
  int64_t least = 0;  // It gets this much first.
  int64_t most = 0;
  // Its share of the rest counts from here, so one with a lower start must catch up before it gets more.
  double start = 0;
  double weight = 1;
  int32_t priority = 0;
};

// Divides `total` by weight, the claimants of a higher priority first, in multiples of `unit` as far as it
// goes. What rounding leaves goes to the largest fractions, and among equal ones to the first.
std::vector<int64_t> Divide(int64_t total, int64_t unit, std::span<const Claimant> claimants);

// What each queue would have if the cluster could be divided anew: its guarantee first, then the surplus by
// weight, from the top of the tree down, and never more than it asks for.
class FairShares {
 public:
  struct Share {
    int64_t with_past = 0;  // This is what the fair order works toward.
    // Reclaim also goes by this one, since shares that move with time would have jobs evicted for ever.
    int64_t without_past = 0;
  };

  explicit FairShares(QueueTree& tree) : tree_(tree) {}

  // Call this when the use, the demand or the terms of a queue have changed.
  void Forget() { known_.clear(); }
  Share Of(const Account& queue, const Dimension& dimension);

 private:
  struct Entry {
    int64_t demand = 0;
    Share share;
  };
  using Entries = absl::flat_hash_map<const Account*, Entry>;

  void DivideBelow(const Account& parent, const Dimension& dimension, Share total, Entries& entries) const;

  QueueTree& tree_;
  absl::flat_hash_map<Dimension, Entries> known_;
};

}  // namespace muster::queues
