#pragma once

#include <vector>

#include "plugins/queues/accounts/queue_tree.h"

namespace muster::queues {

// Keeps siblings sorted by how far each is below its share, and numbers the turns accordingly.
//
// A queue that lacks part of its guarantee goes first. The others go by their use beyond the guarantee,
// present and past together, in the resource of which that is the largest part of the cluster, divided by
// their weight.
class FairOrder {
 public:
  // `version` is increased whenever a FairTurn::now changes.
  FairOrder(QueueTree& tree, uint64_t& version) : tree_(tree), version_(version) {}

  struct Changes {
    bool any = false;
    std::vector<const Account*> shrunk;  // The queues that take less of something than before.
  };
  // Takes in the sums of the accounts that are dirty.
  Changes Settle(TimePoint now);
  // Brings every account's past use up to `now`, and sorts them all.
  void Refresh(TimePoint now);

 private:
  void Age(Account& account, TimePoint now) const;
  Account::Standing StandingOf(const Account& account) const;
  // Returns whether the account's place among its siblings has changed.
  bool Reposition(Account& account) const;
  void Number(Account& account, uint32_t& next_queue);
  void NumberUsers(const Account& queue);

  QueueTree& tree_;
  uint64_t& version_;
  TimePoint refreshed_at_;
};

}  // namespace muster::queues
