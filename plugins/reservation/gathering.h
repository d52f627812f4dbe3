#pragma once

#include <optional>
#include <span>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include "framework/plugin/node_supply.h"
#include "plugins/reservation/backlog.h"
#include "plugins/reservation/search/booking.h"

namespace muster::reservation {

// Follows the nodes that join the cluster. While those that suit a waiting gang keep coming, or are on order,
// the gang gathers: it keeps all the free room that it can use, or later pods would take each node in turn.
class Gatherer {
 public:
  struct Gathered {
    Plan plan;  // The members that fit now.
    TimePoint until;
  };

  explicit Gatherer(PluginHost& host);

  // A node that is seen before the first decision is dated by its creation.
  void OnNodeChanged(const Node* before, const Node* after, bool is_first_list);
  // Whether the node has joined so recently that it may still be getting ready.
  bool IsYoung(const Symbol& node) const;

  // Returns nothing unless the waiter gathers. `ahead` are the jobs before it. The trial is left as it was.
  std::optional<Gathered> Find(const Waiter& waiter, WhatIf& what_if, std::span<const Booking* const> ahead);

 private:
  // The nodes that suit one kind of pod.
  struct Pool {
    NodeSet nodes;
    size_t most = 0;  // The most that it has had lately, and when.
    TimePoint most_at;
    std::optional<TimePoint> grew_at;
    uint64_t node_changes = 0;
  };

  // Returns the pool of such pods, brought up to date.
  const Pool& PoolOf(const Pod& member, Duration timeout, WhatIf& what_if);
  // Returns those of the nodes that have joined since then, the latest first.
  std::vector<NodeId> JoinedSince(TimePoint since, const NodeSet& nodes) const;

  PluginHost& host_;
  const Accelerators& accelerators_;
  const SupplySlot& supply_;
  absl::flat_hash_map<Symbol, TimePoint> joined_;
  absl::btree_map<std::pair<TimePoint, std::string>, Symbol> by_time_;
  uint64_t node_changes_ = 1;
  absl::flat_hash_map<std::string, Pool> pools_;
};

}  // namespace muster::reservation
