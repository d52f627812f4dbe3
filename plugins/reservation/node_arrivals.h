#pragma once

#include <deque>
#include <optional>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include "framework/plugin/host.h"

namespace muster::reservation {

// Whether the pod could run on such a node, but for its taints: a node that is being removed has some.
bool WouldSuit(const Labels& labels, const ResourceList& allocatable, const PodSpec& pod);

// Remembers which nodes have joined and left lately, to tell whether a pool grows.
class NodeArrivals {
 public:
  struct Growth {
    TimePoint at;                 // When the pool last got a usable node that replaces none.
    std::vector<NodeId> arrived;  // The nodes that have joined it, the latest first.
  };

  explicit NodeArrivals(PluginHost& host) : host_(host) {}

  // A node that is seen before the first decision is dated by its creation.
  void OnNodeChanged(const Node* before, const Node* after, bool is_first_list);
  // Notes that the next such node only replaces this one. A node that no gang wanted is not missed.
  void Miss(const Node& gone);
  // Whether the node has joined so recently that it may still be getting ready.
  bool IsYoung(const Symbol& node) const;
  // Counts the changes of nodes so far.
  uint64_t changes() const { return changes_; }

  // Returns nothing unless the `pool` of nodes that suit the pod has grown `since` then, and within
  // `timeout`.
  std::optional<Growth> GrowthOf(const PodSpec& pod, absl::FunctionRef<const NodeSet&()> pool,
                                 TimePoint since, Duration timeout) const;

 private:
  struct Arrival {
    TimePoint joined_at;
    TimePoint usable_at;  // Its last change, while young, in what it offers or to whom.
  };
  struct Departure {
    TimePoint at;
    Labels labels;
    ResourceList allocatable;
  };

  PluginHost& host_;
  absl::flat_hash_map<Symbol, Arrival> arrivals_;
  absl::btree_map<std::pair<TimePoint, std::string>, Symbol> by_time_;
  std::deque<Departure> departures_;
  std::optional<TimePoint> last_usable_at_;
  uint64_t changes_ = 1;
};

}  // namespace muster::reservation
