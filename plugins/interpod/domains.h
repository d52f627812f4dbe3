#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "framework/cluster/cluster_state.h"
#include "framework/model/lru_map.h"
#include "framework/model/read_labels.h"
#include "framework/plugin/candidates.h"

namespace muster {

// Defines topology domains: nodes are grouped by the value of a label, if they pass the other tests.
struct DomainRule {
  Symbol topology_key;
  std::vector<Symbol> also_labelled;
  Labels node_selector;
  std::optional<NodeSelector> node_affinity;
  // If set, nodes with a hard taint that these do not tolerate are left out.
  std::optional<SharedList<Toleration>> tolerations;
};

class Tally;

// Each node's topology domain under one DomainRule.
class DomainMap {
 public:
  // `eligible` are the nodes that pass the rule's selector, affinity and tolerations.
  DomainMap(DomainRule rule, std::string signature, const NodeSet& eligible, const ClusterState& cluster);

  // Returns null if the node is in no domain.
  const Symbol* DomainOf(NodeId node) const { return domains_.Find(node); }
  // The nodes that are in some domain.
  const NodeBitset& covered() const { return domains_.labelled; }
  size_t domain_count() const { return members_.size(); }
  // Whether each node is its own domain, as with host names. Counts then depend only on the node's pods.
  bool per_node() const { return members_.size() == domains_.labelled.count(); }
  const std::string& signature() const { return signature_; }

  // Recomputes the node's domain, and moves its pods there in every Tally.
  void Update(NodeId node, const ClusterState& cluster);

 private:
  friend class Tally;

  // Null if the node lacks one of the rule's labels.
  const Symbol* DomainByLabels(const Node& node) const;
  void Assign(NodeId node, const Symbol* domain);

  DomainRule rule_;
  std::string signature_;
  LabelColumn domains_;
  absl::flat_hash_map<Symbol, NodeSet> members_;
  absl::flat_hash_set<Tally*> tallies_;
};
using DomainMapPtr = std::shared_ptr<DomainMap>;

// The maps in use, one for each distinct rule.
class DomainMaps {
 public:
  explicit DomainMaps(const ClusterState& cluster) : cluster_(cluster) {}

  DomainMapPtr Get(const DomainRule& rule);
  void NodeChanged(NodeId node, const Node* before, const Node* after);
  // Whether the node that changed last may have entered or left a domain of some rule, in use or not.
  bool node_moved() const { return node_moved_; }

 private:
  const NodeSet& EligibleFor(const DomainRule& rule);

  const ClusterState& cluster_;
  absl::flat_hash_map<std::string, DomainMapPtr> maps_;
  // A few entries suffice: one pod's constraints use its affinity and tolerations in up to four ways.
  LruMap<std::string, std::optional<NodeSet>> eligible_{4};
  size_t sweep_at_ = 0;
  ReadLabels read_labels_;
  bool node_moved_ = false;
};

// A count of pods by node and by domain.
class Tally {
 public:
  // `signature` identifies which pods are counted.
  Tally(DomainMapPtr map, const std::string& signature);
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;
  ~Tally() { map_->tallies_.erase(this); }

  void Add(NodeId node, int64_t change);
  void AddPodsOf(const Tally& other);

  const DomainMap& map() const { return *map_; }
  // Equal for tallies that always have equal counts.
  const std::string& signature() const { return signature_; }
  bool empty() const { return by_node_.empty(); }
  bool any_in_a_domain() const { return !by_domain_.empty(); }
  int64_t OnNode(NodeId node) const;
  // Returns 0 if `domain` is null.
  int64_t InDomain(const Symbol* domain) const;
  int64_t AroundNode(NodeId node) const { return InDomain(map_->DomainOf(node)); }
  // Rejects the nodes whose domain under `domains` has more than `most` pods in this tally.
  void RejectCrowded(const DomainMap& domains, int64_t most, const Reason& reason,
                     Candidates& candidates) const;
  // The lowest count over all the map's domains, including empty ones.
  int64_t Minimum() const;
  // What Minimum() would be if a domain that has `count` pods gained `more`.
  int64_t MinimumAfterAdding(int64_t count, int64_t more) const;

 private:
  friend class DomainMap;

  void AddToDomain(const Symbol* domain, int64_t change);

  DomainMapPtr map_;
  std::string signature_;
  absl::flat_hash_map<NodeId, int64_t> by_node_;
  absl::flat_hash_map<Symbol, int64_t> by_domain_;
  // How many domains have each count above zero.
  std::map<int64_t, size_t> domains_with_count_;
};
using TallyPtr = std::shared_ptr<const Tally>;

// Mixes one more value into a node's domain key. Keys are 64-bit hashes; a collision could hide a node, but
// never pass a wrong one, because the node that is chosen is itself filtered.
int64_t MixIntoKey(int64_t key, int64_t value);

// What tells nodes apart under `map`: their domain, or `local` if each node is its own.
inline int64_t DomainTrait(const DomainMap& map, NodeId node, int64_t local) {
  const Symbol* domain = map.DomainOf(node);
  if (domain == nullptr) return -1;
  return map.per_node() ? local : domain->id();
}

}  // namespace muster
