#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/model/lru_map.h"
#include "framework/placement/node/shape_cache.h"

namespace muster {

// Finds the best node for one pod, or the reasons why no node fits.
class NodePicker {
 public:
  // The nodes to search. Areas with equal non-zero ids have equal nodes, and share cached results.
  struct Area {
    const NodeSet* nodes = nullptr;  // Null: the whole cluster.
    uint64_t id = 0;
  };

  // `nodes` must outlive the area and stay unchanged.
  Area AreaOf(const NodeSet* nodes) { return {nodes, nodes != nullptr ? ++areas_made_ : 0}; }

  // Returns the best feasible node, if any. Call pod.PrepareScores() first.
  std::optional<NodeId> Pick(PreparedPod& pod, const Area& area);
  // Gives the same answer as Pick by a full pass over `nodes`, with no cache.
  std::optional<NodeId> PickUncached(PreparedPod& pod, NodeSet nodes);

  bool Takes(PreparedPod& pod, const Area& area, NodeId node);
  NodeSet Feasible(PreparedPod& pod, const Area& area);
  // See PlacementSearch::Room.
  NodeSet Room(PreparedPod& pod, const Area& area, NodeColumn<int64_t>& room);
  // A scratch column for callers, sized for the cluster, with arbitrary content. The picker never uses it.
  NodeColumn<int64_t>& Scratch(const ClusterState& cluster);

  std::shared_ptr<const Diagnosis> Diagnose(PreparedPod& pod, const Area& area);

  // The work done so far, in evaluations of one node: a deterministic stand-in for elapsed time.
  uint64_t steps() const { return steps_; }
  void CountSteps(uint64_t steps) { steps_ += steps; }
  void CountPodsPrepared(uint64_t pods);
  void RewindSteps(uint64_t steps) { steps_ = steps; }

 private:
  static constexpr size_t kMaxDiagnoses = 256;

  std::optional<NodeId> PickFromShape(PreparedPod& pod, const Area& area);
  NodeId BestTopNode() const;

  Scoring scoring_;
  ShapeCache shapes_;
  std::vector<TopNode> top_nodes_;
  // Cached diagnoses by area and filter key, valid for the cluster as of `diagnosed_at_`.
  LruMap<std::string, std::shared_ptr<const Diagnosis>> diagnoses_{kMaxDiagnoses};
  Journal::Position diagnosed_at_ = 0;
  NodeColumn<int64_t> scratch_;
  uint64_t areas_made_ = 0;
  uint64_t steps_ = 0;
};

}  // namespace muster
