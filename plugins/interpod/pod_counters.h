#pragma once

#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "framework/model/lru_map.h"
#include "framework/model/selector_index.h"
#include "plugins/interpod/domains.h"

namespace muster {

// Which pods to count.
struct PodQuery {
  bool Matches(const Pod& pod) const;
  // Keeps only the pods that `other`'s selector and namespaces match too.
  void NarrowTo(const PodQuery& other);

  // Nothing matches no pod.
  std::optional<LabelSelector> selector;
  // Nothing is all namespaces. In the order of their ids.
  std::optional<std::vector<Symbol>> namespaces;
  bool count_terminating = true;
  // A pod that is only nominated may keep others away, but never draws them: it might not come.
  bool count_promised = false;
};

// Counts of the pods that waiting pods ask about, kept up to date by events. The least recently used go.
class PodCounters {
 public:
  explicit PodCounters(const ClusterState& cluster) : cluster_(cluster) {}

  // A query, and the maps under which to count its pods.
  struct Request {
    PodQuery query;
    absl::InlinedVector<DomainMapPtr, 1> maps;
  };

  // A tally for each map of each request, in their order, current at least until the cluster next changes.
  // The new ones share one look at the nodes that have a pod with a label that they demand.
  std::vector<TallyPtr> Get(std::span<const Request> requests);
  // `change` is 1 or -1.
  void Count(const Pod& pod, NodeId node, int64_t change);

 private:
  static constexpr size_t kMaxIndexedKeys = 32;

  struct Counter {
    PodQuery query;
    std::shared_ptr<Tally> tally;
  };
  // For one label key: by value, the number of pods that carry it on each node.
  using Carriers = absl::flat_hash_map<Symbol, absl::flat_hash_map<NodeId, int32_t>>;

  static void CountCarrier(Carriers& carriers, const Symbol* value, NodeId node, int64_t change);
  // The counter is empty if it is new, which the second value says.
  std::pair<Counter*, bool> FindOrAdd(const PodQuery& query, const std::string& signature, DomainMapPtr map);
  void Fill(std::span<Counter* const> counters);
  const Carriers& IndexCarriers(const Symbol& key);
  // `may_index` turns false once it has indexed another key.
  NodeSet NodesToScan(const LabelSelector& selector, bool& may_index);
  NodeSet AllSlots() const;

  const ClusterState& cluster_;
  std::list<Counter> most_recent_first_;
  absl::flat_hash_map<std::string_view, std::list<Counter>::iterator> by_signature_;
  SelectorIndex<Counter> by_selector_;
  LruMap<Symbol, Carriers> carriers_{kMaxIndexedKeys};
};

}  // namespace muster
