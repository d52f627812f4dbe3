#pragma once

#include <string>
#include <vector>

#include "framework/cluster/cluster_state.h"
#include "plugins/topology/hierarchy/node_path.h"

namespace muster::topology {

// An index into a DomainTree. A parent's id is lower than its children's.
using DomainId = uint32_t;

struct Domain : PathStep {
  DomainId parent = 0;
  std::vector<DomainId> children;  // Empty for a leaf. Only leaves hold nodes directly.
  NodeSet nodes;                   // Includes the nodes of its children.
  uint32_t depth = 0;
  // The domain's position in a depth-first walk by name, which keeps neighbours together.
  uint32_t order = 0;
  bool in_bound = false;  // The domain is one of DomainTree::bounds(), or lies inside one.
  // This is not a real domain: it gathers the parent's nodes that lack the narrower labels. Each of those
  // nodes is a leaf of its own.
  bool gathers = false;
};

// The cluster's nodes in nested topology domains (block, rack, ...), for a group with given requests.
class DomainTree {
 public:
  static constexpr DomainId kRoot = 0;
  static constexpr DomainId kNone = UINT32_MAX;

  DomainTree(const ClusterState& cluster, const Hierarchies& hierarchies, const HyperNodes& hyper_nodes,
             Requests requests);

  const Requests& requests() const { return requests_; }
  size_t size() const { return domains_.size(); }
  const Domain& operator[](DomainId id) const { return domains_[id]; }
  // The depth of the deepest leaf.
  uint32_t depth() const { return depth_; }
  // The group must stay inside one of these domains, sorted by name. Only the root if it requires nothing.
  const std::vector<DomainId>& bounds() const { return bounds_; }
  // Returns kNone if the node lacks a label that the group needs.
  DomainId LeafOf(NodeId node) const { return IndexOf(node) < leaves_.size() ? leaves_[node] : kNone; }
  // Whether `inner` is `outer` or lies in it.
  bool Holds(DomainId outer, DomainId inner) const {
    while (inner > outer) inner = domains_[inner].parent;
    return inner == outer;
  }
  // Returns a path for messages, such as "block-a/rack-2".
  std::string NameOf(DomainId id) const;

  // Calls `visit` for the domain and each of its ancestors.
  template <typename Visit>
  void Climb(DomainId id, Visit visit) const {
    for (; id != kRoot; id = domains_[id].parent) visit(id);
    visit(kRoot);
  }
  // Given an amount for each leaf, adds them up into the leaves' ancestors.
  void SumUp(std::vector<int64_t>& amounts) const;

 private:
  DomainId AddDomain(DomainId parent, const PathStep& step);
  void GatherLooseNodes(const ClusterState& cluster);
  void Walk(DomainId id, uint32_t& order);

  Requests requests_;
  std::vector<Domain> domains_;
  NodeColumn<DomainId> leaves_;
  std::vector<DomainId> bounds_;
  uint32_t depth_ = 0;
};

}  // namespace muster::topology
