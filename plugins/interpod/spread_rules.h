#pragma once

#include <span>
#include <vector>

#include "framework/plugin/cycle_points.h"
#include "plugins/interpod/pod_counters.h"

namespace muster {

// One spread constraint, bound to the counts of one pod's peers.
struct SpreadRule {
  SpreadConstraint constraint;
  PodQuery peers;
  bool pod_is_a_peer = false;
  // Over the nodes that the constraint's policies let count.
  TallyPtr tally;
  // The topology key on all nodes.
  DomainMapPtr labelled;
};

// The DoNotSchedule rules of one pod.
struct SpreadFilter {
  void Sign(ShapeKey& key) const;
  void Filter(const ClusterState& cluster, Candidates& candidates) const;
  void Domains(const ClusterState& cluster, const NodeSet& nodes, NodeColumn<int64_t>& keys) const;

  std::vector<SpreadRule> rules;
  // Some pods are nominated. As upstream, they count against their own node only.
  bool any_promised = false;
};

// The ScheduleAnyway rules of one pod.
struct SpreadScore {
  void Sign(ShapeKey& key) const;
  void Domains(const NodeSet& nodes, NodeColumn<int64_t>& keys) const;
  // Raw scores depend on how many domains are feasible, so all is done here.
  void Normalize(std::span<ScoreGroup> groups) const;

  std::vector<SpreadRule> rules;
  // A node that lacks one of the keys scores 0.
  bool needs_all_keys = true;
};

}  // namespace muster
