#include "plugins/topology/hierarchy/domain_tree.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace muster::topology {

DomainTree::DomainTree(const ClusterState& cluster, const Hierarchies& hierarchies,
                       const HyperNodes& hyper_nodes, Requests requests)
    : requests_(std::move(requests)), domains_(1) {
  domains_[kRoot].bound = requests_.required.empty();
  leaves_.Grow(cluster.slots(), kNone);
  // The children, by parent id, label key and label value.
  absl::flat_hash_map<std::tuple<DomainId, uint32_t, uint32_t>, DomainId> known;
  Levels levels = requests_.levels.value_or(Levels());
  std::vector<PathStep> path;
  NodeSet(cluster.nodes()).ForEach([&](NodeId node) {
    std::span<const HyperNodes::Step> tiers;
    if (requests_.by_hyper_nodes) {
      tiers = hyper_nodes.Of(cluster.node(node));
    } else if (!requests_.levels) {
      hierarchies.Of(cluster.node(node), levels);
    }
    if (!PathOf(cluster.node(node), levels, tiers, requests_, path)) return;
    DomainId id = kRoot;
    for (const PathStep& step : path) {
      const auto [entry, is_new] = known.try_emplace(std::tuple(id, step.key.id(), step.value.id()));
      if (is_new) entry->second = AddDomain(id, step);
      id = entry->second;
      // Node pools that share a domain may disagree on which requests it meets.
      domains_[id].bound |= step.bound;
      domains_[id].preferred |= step.preferred;
      domains_[id].layer = std::max(domains_[id].layer, step.layer);
    }
    leaves_[node] = id;
    Climb(id, [&](DomainId around) { domains_[around].nodes.Add(node); });
  });
  GatherLooseNodes(cluster);
  uint32_t order = 0;
  Walk(kRoot, order);
}

DomainId DomainTree::AddDomain(DomainId parent, const PathStep& step) {
  const auto id = static_cast<DomainId>(domains_.size());
  const uint32_t depth = domains_[parent].depth + (domains_[parent].gathers ? 0 : 1);
  Domain& domain = domains_.emplace_back();
  static_cast<PathStep&>(domain) = step;
  domain.parent = parent;
  domain.depth = depth;
  domains_[parent].children.push_back(id);
  depth_ = std::max(depth_, depth);
  return id;
}

void DomainTree::GatherLooseNodes(const ClusterState& cluster) {
  absl::flat_hash_map<DomainId, DomainId> gatherers;
  // A copy, since the domains move as more are added.
  NodeSet(domains_[kRoot].nodes).ForEach([&](NodeId node) {
    const DomainId around = leaves_[node];
    if (domains_[around].children.empty()) return;
    const auto [gatherer, is_new] = gatherers.try_emplace(around);
    if (is_new) {
      gatherer->second = AddDomain(around, {});
      domains_[gatherer->second].gathers = true;
    }
    leaves_[node] = AddDomain(gatherer->second, {.value = cluster.node(node).name});
    domains_[gatherer->second].nodes.Add(node);
    domains_[leaves_[node]].nodes.Add(node);
  });
}

void DomainTree::Walk(DomainId id, uint32_t& order) {
  Domain& domain = domains_[id];
  domain.order = order++;
  domain.in_bound = domain.bound || domains_[domain.parent].in_bound;
  if (domain.bound) bounds_.push_back(id);
  std::ranges::sort(domain.children, {}, [&](DomainId child) {
    return std::tie(domains_[child].gathers, domains_[child].key.text(), domains_[child].value.text());
  });
  for (const DomainId child : domain.children) Walk(child, order);
}

std::string DomainTree::NameOf(DomainId id) const {
  std::string name;
  Climb(id, [&](DomainId around) {
    const Domain& domain = domains_[around];
    if (!domain.key.empty()) name = Cat(domain.value.text(), name.empty() ? "" : "/", name);
  });
  return name.empty() ? "the cluster" : name;
}

void DomainTree::SumUp(std::vector<int64_t>& amounts) const {
  for (size_t id = size(); id-- > 1;) amounts[domains_[id].parent] += amounts[id];
}

}  // namespace muster::topology
