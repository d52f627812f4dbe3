#pragma once

#include <cstdint>
#include <string>

#include <absl/container/node_hash_map.h>

#include "plugins/preemption/harm_bounds.h"

namespace muster::preemption {

// Finds the nodes on which a lone pod could preempt. A pod that is costly to try searches in slices, with a
// pause after each, so that it keeps no other pod waiting.
class CandidateSearch {
 public:
  // How many candidates to compare: a share of the nodes, and at least a number.
  struct Wanted {
    int64_t percentage;
    int64_t absolute;
  };
  struct Found {
    VictimsByNode candidates;
    NodeSet searched;
    // Whether the search has looked far enough for the preemptor to act.
    bool finished = true;
    // Whether earlier slices searched some nodes, whose reasons `why_not` then lacks.
    bool resumed = false;
  };

  CandidateSearch(PluginHost& host, Wanted wanted) : host_(host), wanted_(wanted), bounds_(host.cluster()) {}

  // Runs the first slice alone, which is the whole search for nearly every pod.
  Found Look(const LonePreemptor& preemptor, const NodeSet& nodes, WhatIf& what_if, Diagnosis& why_not);
  // Runs the next slice of the preemptor's search. Unless that finishes it, the unit is requeued for another.
  Found Advance(const LonePreemptor& preemptor, NodeSet nodes, WhatIf& what_if, Diagnosis& why_not);
  bool IsUnderWay(const Pod& preemptor) const { return by_pod_uid_.contains(preemptor.uid); }

 private:
  struct Progress {
    NodeSet done;
    Timer resume;
    Timer forget;
  };

  // Searches `order`. With `use_bounds`, it passes over the nodes that cannot do better than one it has
  // found.
  Found Search(const LonePreemptor& preemptor, std::span<const NodeId> order, bool use_bounds,
               WhatIf& what_if, Diagnosis& why_not);

  PluginHost& host_;
  Wanted wanted_;
  HarmBounds bounds_;
  absl::node_hash_map<std::string, Progress> by_pod_uid_;
};

}  // namespace muster::preemption
