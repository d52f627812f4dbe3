#pragma once

#include <span>
#include <vector>

#include <absl/container/btree_set.h>

#include "framework/cluster/cluster_state.h"
#include "plugins/reservation/ends/estimator.h"

namespace muster::reservation {

// The ends of all pods that will leave their nodes, by node and by time. Only nodes that have changed, and a
// few others in turn, are estimated anew.
class EndIndex {
 public:
  struct Entry {
    End end;
    PodPtr pod;  // The cluster may have a later version of it.
  };
  // A time at which some pods leave a node.
  struct Event {
    auto operator<=>(const Event&) const = default;

    int64_t at = 0;
    uint32_t tie_break = 0;
    NodeId node{};
  };

  EndIndex(const ClusterState& cluster, const Estimator& estimator, const Accelerators& accelerators)
      : cluster_(cluster), estimator_(estimator), accelerators_(accelerators) {}

  // Makes every end later than `now`, and returns the steps that this took. Not during a trial.
  uint64_t Update(int64_t now);
  // Has the next Update look at some unchanged nodes too, since owners and forecasts change.
  void OutdateSome();
  void Outdate(NodeId node);

  // The earliest comes first. Pods without an end follow kNever, those of the least used nodes first.
  std::span<const Entry> On(NodeId node) const { return nodes_[node].entries; }
  std::span<const Entry> At(const Event& event) const;
  // Returns the version of the entry's pod that the cluster has. It must be on the node.
  const PodPtr& CurrentOf(const Entry& entry, NodeId node) const;
  const absl::btree_set<Event>& events() const { return events_; }

 private:
  struct OfNode {
    std::optional<uint64_t> version;
    uint32_t tie_break = 0;
    int64_t review_at = kNever;
    std::vector<Entry> entries;
  };

  void Estimate(NodeId node, int64_t now);

  const ClusterState& cluster_;
  const Estimator& estimator_;
  const Accelerators& accelerators_;
  NodeColumn<OfNode> nodes_;
  absl::btree_set<Event> events_;
  size_t next_to_outdate_ = 0;
};

}  // namespace muster::reservation
