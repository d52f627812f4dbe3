#pragma once

#include <optional>
#include <span>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "framework/plugin/node_supply.h"
#include "plugins/reservation/backlog.h"
#include "plugins/reservation/node_arrivals.h"
#include "plugins/reservation/search/booking.h"

namespace muster::reservation {

// While nodes that suit a waiting gang keep coming, or are on order,
// the gang gathers: it keeps all the free room that it can use, or later pods would take each node in turn.
class Gatherer {
 public:
  struct Gathered {
    Plan plan;  // The members that fit now.
    TimePoint until;
  };

  explicit Gatherer(PluginHost& host);

  NodeArrivals& arrivals() { return arrivals_; }
  void OnNodeGone(const Node& node, const absl::flat_hash_set<const Waiter*>& gangs);

  // Returns nothing unless the waiter gathers. `ahead` are the jobs before it. The trial is left as it was.
  std::optional<Gathered> Find(const Waiter& waiter, WhatIf& what_if, std::span<const Booking* const> ahead);

 private:
  // Returns the nodes that suit such pods, until the next call.
  const NodeSet& PoolOf(const Pod& member, WhatIf& what_if);

  PluginHost& host_;
  const Accelerators& accelerators_;
  const SupplySlot& supply_;
  NodeArrivals arrivals_;
  absl::flat_hash_map<std::string, NodeSet> pools_;
  uint64_t pools_at_ = 0;
};

}  // namespace muster::reservation
