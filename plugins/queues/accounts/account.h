#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/numeric/int128.h>

#include "framework/plugin/queue_order.h"
#include "plugins/queues/definitions/spec.h"

namespace muster::queues {

// Sums are exact, since any pod may ask for the greatest amount, and are read saturated.
using Sum = absl::int128;
inline int64_t Saturated(Sum sum) { return static_cast<int64_t>(std::min<Sum>(sum, 16 * kMaxAmount)); }

// What an account has of one dimension.
struct Tally {
  int64_t taken() const { return Saturated(used + held); }

  Dimension of;
  // These follow trials.
  Sum used = 0;             // By pods that are bound, or on their way.
  Sum held = 0;             // For pods that are promised room.
  Sum terminating = 0;      // The part of `used` that is about to be free.
  Sum non_preemptible = 0;  // The part of both that may not be reclaimed.

  Sum waiting = 0;
  // These are as of the last QueueTree::Settle.
  int64_t allocated = 0;
  int64_t counted = 0;  // What is allocated or held.
  double past = 0;      // The mean of `counted`, weighted by the half-life.
};

// A queue's Terms as they hold on the cluster of today.
struct Quota {
  Dimension of;
  int64_t stated_guarantee = 0;
  // These two are scaled down if the cluster, or the parent's guarantee, is too small for all.
  int64_t guarantee = 0;
  int64_t floor = 0;
  int64_t limit = kUnlimited;
  // The guarantee is only the sum of the children's. It gives the queue no rights of its own.
  bool inherited = false;
};

// One node of the tree that use is counted in: a queue, a namespace in a queue, or a user in that.
struct Account {
  enum class Kind : uint8_t { kRoot, kQueue, kNamespace, kUser };

  // The pods of one priority, in a queue.
  struct Level {
    int64_t pods = 0;
    Sum gpu = 0;
    Sum cpu = 0;
  };

  // Siblings go by this in the fair order, the lowest first.
  struct Standing {
    auto operator<=>(const Standing&) const = default;

    bool has_its_guarantee = true;
    int64_t negated_priority = 0;
    double use = 0;
    uint64_t number = 0;
  };

  // Returns the tally, which is added if there is none.
  Tally& TallyOf(const Dimension& dimension);
  // Returns one of all zeros if there is none.
  const Tally& Read(const Dimension& dimension) const;
  const Quota* FindQuota(const Dimension& dimension) const;
  // Returns what the queue is guaranteed in its own right.
  int64_t OwnGuaranteeOf(const Dimension& dimension) const;
  bool IsWithin(const Account& ancestor) const;
  bool HasPodsBelow(int32_t priority) const { return !levels.empty() && levels.begin()->first < priority; }
  bool is_valid() const { return spec && problem.empty(); }

  Kind kind = Kind::kQueue;
  Symbol key;  // The queue's key, or the name of the namespace or user.
  Account* parent = nullptr;
  Account* queue = nullptr;        // The queue that it is, or is in.
  std::vector<Account*> children;  // In the fair order.
  std::vector<Tally> tallies;
  TimePoint past_as_of;
  Standing standing;
  bool dirty = false;
  bool is_new = true;  // It has no place among its siblings yet.
  // The accounts of the namespaces, or users, directly below it.
  absl::flat_hash_map<Symbol, std::unique_ptr<Account>> members;

  // These are for users.
  std::shared_ptr<FairTurn> turn;
  int64_t charges = 0;

  // These are for queues. One without a spec is not defined, or stands for the pods that are in no queue.
  std::optional<QueueSpec> spec;
  std::string problem;  // Why the definition, or that of an ancestor, is invalid.
  std::vector<Quota> quotas;
  std::vector<Account*> subqueues;                                // In the order of their definitions.
  std::shared_ptr<const absl::flat_hash_set<Symbol>> namespaces;  // Null if it lists none.
  bool is_open_to_others = true;  // The namespaces that no queue lists may use it.
  absl::btree_map<int32_t, Level> levels;
  bool has_rivals = false;  // Some queue is neither above nor below it.
  bool is_bounded = false;  // It or an ancestor has a limit.
  FairTurn place;
  std::vector<FairTurn*> turns;  // Those of its users.
};

}  // namespace muster::queues
