#pragma once

#include <vector>

#include "framework/victims/search/victim_pool.h"

namespace muster {

// Estimates a node's slots: how many pods like one member it would take as victims leave. The estimate is
// never too low. It adds up resources where only they are in the way, and otherwise runs the filters.
class SlotMeter {
 public:
  struct Mark {
    size_t sums = 0;
    size_t trial = 0;
  };

  // Construct it while the trial has removed every possible victim, which shows the most a node can give.
  SlotMeter(WhatIf& what_if, PodPtr sample, const NodeSet* within);

  const PodPtr& sample() const { return sample_; }
  // Returns the nodes that could take a pod like the sample.
  const NodeSet& nodes() const { return nodes_; }
  int64_t Most(NodeId node) const { return most_[node]; }

  // Starts afresh on some of nodes(), as the trial has left them. The calls below are for those.
  void Survey(const NodeSet& nodes);
  int64_t Slots(NodeId node);
  void Vacate(const Victim& victim) { Count(victim, 1); }
  void Restore(const Victim& victim) { Count(victim, -1); }
  void MayPause(uint64_t steps) { what_if_.MayPause(steps); }
  Mark Checkpoint() const { return {sums_.size(), what_if_.trial().Checkpoint()}; }
  void RollBackTo(const Mark& mark);

 private:
  void Count(const Victim& victim, int sign);
  void Sum(const Victim& victim, int sign);
  int64_t SlotsBySums(NodeId node) const;

  WhatIf& what_if_;
  PodPtr sample_;
  // One unit of the "pods" resource, followed by the sample's requests.
  ResourceList requests_;
  NodeSet nodes_;
  NodeColumn<int64_t> most_;
  NodeColumn<int64_t> room_;
  // For each node, what is free of each of `requests_`.
  std::vector<int64_t> free_;
  NodeBitset asks_filters_;
  std::vector<std::pair<const Victim*, int>> sums_;
};

}  // namespace muster
