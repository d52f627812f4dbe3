#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "framework/plugin/profile.h"

namespace muster {

// A pod after PreFilter (and PreScore): the plugins that apply to it, their state, and its shape key. Valid
// while the cluster is unchanged.
class PreparedPod {
 public:
  struct FilterStage {
    Hook<FilterPlugin> hook;
    Scope scope;
  };
  struct ScoreStage {
    // A plain score depends on one node and needs no normalising. Others are deferred until selection.
    bool plain() const { return !normalizes && scope != Scope::kDomain; }

    Hook<ScorePlugin> hook;
    Scope scope;
    bool normalizes;
  };

  // Runs PreFilter.
  PreparedPod(const Pod& pod, const Profile& profile, const ClusterState& cluster);
  // Runs PreScore. Call it once, and only if verdict() has passed.
  void PrepareScores();

  const Verdict& verdict() const { return verdict_; }
  // Whether the pod names its node, as DaemonSet pods and pods placed by Kueue do.
  bool pinned() const;
  // The cost of evaluating this pod, as a multiple of that for a pod without rules.
  uint64_t cost() const { return cost_; }
  // Returns the steps that filters have reported through Candidates::CountSteps since the last call.
  uint64_t TakeReportedSteps() { return std::exchange(reported_steps_, 0); }
  const ClusterState& cluster() const { return cluster_; }
  std::span<const FilterStage> filters() const { return filters_; }
  std::span<const ScoreStage> scorers() const { return scorers_; }
  // The points that the feasible nodes of the lowest rank get; 0 if they are not ranked. See RankPlugin.
  int64_t bonus() const { return bonus_; }
  void Rank(const NodeSet& nodes, NodeColumn<int64_t>& ranks);
  PodContext ContextFor(size_t plugin) { return {pod_, states_[plugin], cluster_}; }
  std::vector<PluginState> TakeStates() { return std::move(states_); }

  // Pods with equal keys get equal filter and score results, provided that they are shareable().
  const std::string& shape_key() const { return key_.bytes(); }
  std::string_view filter_key() const { return std::string_view(key_.bytes()).substr(0, filter_key_size_); }
  bool filters_shareable() const { return filters_shareable_; }
  bool shareable() const { return filters_shareable_ && scores_shareable_; }

  // Narrows `nodes` by every filter, with no cache.
  void Filter(NodeSet& nodes, Diagnosis* diagnosis = nullptr);
  // Narrows `nodes` by the filters of one scope.
  void Filter(Scope scope, NodeSet& nodes);
  // Narrows `nodes` by the filters whose rejection cannot be lifted by placing a sibling.
  void ApplyPermanentFilters(NodeSet& nodes);
  // Whether ApplyPermanentFilters leaves a filter out.
  bool SiblingsCanHelp();
  // Sets `room` to the most pods like this one that each of `nodes` might take.
  void LimitRoom(const NodeSet& nodes, NodeColumn<int64_t>& room);
  // These four gather the answers of all filters; see FilterPlugin.
  ResourceList Needs();
  std::vector<std::shared_ptr<const Pick>> PicksOn(NodeId node, size_t skipped);
  size_t Alternatives();
  std::vector<Symbol> OpenChoices();

 private:
  void RunFilter(const Hook<FilterPlugin>& hook, NodeSet& nodes, Diagnosis* diagnosis);
  void ApplyPreFilter(NodeSet& nodes, Diagnosis* diagnosis) const;

  const Pod& pod_;
  const Profile& profile_;
  const ClusterState& cluster_;
  std::vector<PluginState> states_;
  Verdict verdict_;
  std::optional<NodeSet> only_;
  std::vector<size_t> narrowing_plugins_;  // The plugins whose PreFilter rejected the pod or set `only_`.
  absl::InlinedVector<FilterStage, 8> filters_;
  absl::InlinedVector<ScoreStage, 8> scorers_;
  ShapeKey key_;
  int64_t bonus_ = 0;
  uint64_t cost_ = 1;
  uint64_t reported_steps_ = 0;
  size_t filter_key_size_ = 0;
  bool filters_shareable_ = false;
  bool scores_shareable_ = true;
};

int64_t LowestOf(const NodeSet& nodes, const NodeColumn<int64_t>& ranks);

// The verbosity at which kube-scheduler logs its scores too.
inline constexpr int kScoreVerbosity = 10;

// Logs each feasible node with the weighted score of each plugin, from a plain pass with no cache. `within`
// is null for the whole cluster. The differential test reads these lines.
void LogScores(const Pod& pod, const Profile& profile, PreparedPod& prepared, const NodeSet* within);

}  // namespace muster
