#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "framework/cluster/trial.h"
#include "framework/plugin/candidates.h"
#include "framework/plugin/plugin.h"
#include "framework/plugin/shape_key.h"
#include "framework/plugin/unit.h"
#include "framework/plugin/verdict.h"

// The extension points that choose nodes. They run inside trials, many of which are thrown away, so they must
// have no effect beyond their results.
namespace muster {

inline constexpr int64_t kMaxScore = 100;

struct PodContext {
  const Pod& pod;
  // This plugin's own.
  PluginState& state;
  // With the trial's earlier members in it.
  const ClusterState& cluster;
};

class PlacementGeneratePlugin : public virtual Plugin {
 public:
  // Adds to `placements` the parts of `parent` worth a trial, best first. kSkip keeps `parent` as it is.
  virtual Verdict GeneratePlacements(const Unit& unit, const Placement& parent, const ClusterState& cluster,
                                     std::vector<Placement>& placements) const = 0;
};

struct PreFilterResult {
  // kSkip leaves out the plugin's Filter.
  Verdict verdict;
  // If set, no other node is considered.
  std::optional<NodeSet> only;
};

class PreFilterPlugin : public virtual Plugin {
 public:
  virtual PreFilterResult PreFilter(const PodContext& context) = 0;
};

class FilterPlugin : public virtual Plugin {
 public:
  // Signs the pod and says what may be cached. The default is always right, and slow.
  virtual Scope SignFilter(const PodContext& /*context*/, ShapeKey& /*key*/) const { return Scope::kAttempt; }
  virtual void Filter(const PodContext& context, Candidates& candidates) const = 0;
  // For Scope::kDomain. A node's key depends only on its own object and pods; Filter is then asked about one
  // node for each key.
  virtual void FilterDomains(const PodContext& /*context*/, const NodeSet& /*nodes*/,
                             NodeColumn<int64_t>& /*keys*/) const {}
};

class VictimReviewPlugin;

// What a PostFilter plugin may try out.
class WhatIf {
 public:
  virtual ~WhatIf() = default;
  // Undone when the plugin returns.
  virtual Trial& trial() = 0;
  virtual const ClusterState& cluster() const = 0;
  // Runs the profile's filters on the cluster as the trial has left it. Reasons are added to `diagnosis`.
  virtual bool Fits(const Pod& pod, NodeId node, Diagnosis* diagnosis) = 0;
  virtual bool InGang(const Pod& pod) const = 0;
  // The profile's plugins that want a say in whom this pod preempts, in their order.
  virtual std::vector<VictimReviewPlugin*> ReviewersOf(const Pod& pod) const = 0;
};

struct Nomination {
  PodPtr pod;
  Symbol node;  // Empty withdraws it.
};

struct PostFilterResult {
  // kSuccess leaves out the later plugins. The message is appended to the unit's.
  Verdict verdict = Verdict::Skip();
  // Room to hold for the unit, shown as status.nominatedNodeName.
  std::vector<Nomination> nominations;
};

class PostFilterPlugin : public virtual Plugin {
 public:
  // Runs once when nothing of the unit is placed. `diagnosis` is that of the first member that did not fit.
  // Unlike the other points here, it may set things in motion.
  virtual PostFilterResult PostFilter(const Unit& unit, const Diagnosis& diagnosis, WhatIf& what_if) = 0;
};

class PreScorePlugin : public virtual Plugin {
 public:
  // kSkip leaves out the plugin's Score. It runs before the filters, so that scores can be cached with them.
  virtual Verdict PreScore(const PodContext& context) = 0;
};

// Feasible nodes that a scorer cannot tell apart.
struct ScoreGroup {
  NodeId sample{};
  size_t node_count = 1;
  int64_t score = 0;
};

class ScorePlugin : public virtual Plugin {
 public:
  // As SignFilter.
  virtual Scope SignScore(const PodContext& /*context*/, ShapeKey& /*key*/) const { return Scope::kAttempt; }
  // Sets a raw score for each of `nodes`. Final scores outside 0 to kMaxScore are clamped.
  virtual void Score(const PodContext& context, const NodeSet& nodes, NodeColumn<int64_t>& scores) const = 0;
  // As FilterDomains.
  virtual void ScoreDomains(const PodContext& /*context*/, const NodeSet& /*nodes*/,
                            NodeColumn<int64_t>& /*keys*/) const {}

  // Whether NormalizeScore does anything.
  virtual bool Normalizes() const { return false; }
  // Turns raw scores into final ones. `groups` cover all feasible nodes; some may be alike.
  virtual void NormalizeScore(const PodContext& /*context*/, std::span<ScoreGroup> /*groups*/) const {}
};

// Scales so that the highest raw score becomes kMaxScore, or 0 if `reverse`.
void ScaleToMaxScore(std::span<ScoreGroup> groups, bool reverse);

class PlacementScorePlugin : public virtual Plugin {
 public:
  // 0 to kMaxScore, with `plan` in the cluster. Among plans that place equally many members the best wins.
  virtual int64_t ScorePlacement(const Unit& unit, const Placement& placement, const Plan& plan,
                                 const ClusterState& cluster) const = 0;
};

}  // namespace muster
