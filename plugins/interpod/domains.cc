#include "plugins/interpod/domains.h"

#include <algorithm>

#include "framework/cluster/node_matching.h"
#include "framework/plugin/shape_key.h"

namespace muster {
namespace {

void KeepEligible(const ClusterState& cluster, const DomainRule& rule, NodeSet& nodes) {
  nodes.Intersect(cluster.nodes());
  KeepMatching(cluster, rule.node_selector, nodes);
  if (rule.node_affinity) KeepMatching(cluster, *rule.node_affinity, nodes);
  if (rule.tolerations)
    nodes.RemoveIf([&](NodeId node) { return !AdmitsPod(cluster.node(node).taints, *rule.tolerations); });
}

void NoteLabelsOf(const DomainRule& rule, ReadLabels& read) {
  read.Add(rule.topology_key);
  for (const Symbol& key : rule.also_labelled) read.Add(key);
  for (const Labels::Entry& label : rule.node_selector) read.Add(label.key);
  for (const NodeSelectorTerm& term : rule.node_affinity.value_or(NodeSelector())) {
    for (const Requirement& requirement : term.labels) read.Add(requirement.key);
  }
}

}  // namespace

DomainMap::DomainMap(DomainRule rule, std::string signature, const NodeSet& eligible,
                     const ClusterState& cluster)
    : rule_(std::move(rule)), signature_(std::move(signature)) {
  NodeSet nodes = eligible;
  for (const Symbol& key : rule_.also_labelled) nodes.Intersect(cluster.label(key).labelled);
  const LabelColumn& column = cluster.label(rule_.topology_key);
  nodes.Intersect(column.labelled);
  // A key that no node has costs no memory.
  if (!nodes.empty()) domains_.values.Grow(cluster.slots());
  nodes.ForEach([&](NodeId node) { Assign(node, column.Find(node)); });
}

void DomainMap::Update(NodeId node, const ClusterState& cluster) {
  const Symbol* domain = cluster.nodes().Test(node) ? DomainByLabels(cluster.node(node)) : nullptr;
  if (domain != nullptr) {
    NodeSet eligible(node);
    KeepEligible(cluster, rule_, eligible);
    if (eligible.empty()) domain = nullptr;
    domains_.values.Grow(cluster.slots());
  }
  Assign(node, domain);
}

const Symbol* DomainMap::DomainByLabels(const Node& node) const {
  const auto has = [&](const Symbol& key) { return node.labels.Find(key) != nullptr; };
  return std::ranges::all_of(rule_.also_labelled, has) ? node.labels.Find(rule_.topology_key) : nullptr;
}

void DomainMap::Assign(NodeId node, const Symbol* domain) {
  const Symbol* before = DomainOf(node);
  if (before == nullptr ? domain == nullptr : domain != nullptr && *before == *domain) return;
  for (Tally* tally : tallies_) {
    const int64_t count = tally->OnNode(node);
    tally->AddToDomain(before, -count);
    tally->AddToDomain(domain, count);
  }
  if (before != nullptr) {
    const auto left = members_.find(*before);
    left->second.Subtract(NodeSet(node));
    if (left->second.empty()) members_.erase(left);
  }
  if (domain != nullptr) members_[*domain].Add(node);
  domains_.labelled.Set(node, domain != nullptr);
  domains_.values[node] = domain != nullptr ? *domain : Symbol();
}

DomainMapPtr DomainMaps::Get(const DomainRule& rule) {
  ShapeKey key;
  key.Add(rule.topology_key, rule.also_labelled, rule.node_selector, rule.node_affinity, rule.tolerations);
  const std::string signature = key.Compact();
  if (const auto found = maps_.find(signature); found != maps_.end()) return found->second;
  NoteLabelsOf(rule, read_labels_);
  // Unused maps are kept for a while, since trials use and drop the same ones again and again.
  if (maps_.size() >= sweep_at_) {
    absl::erase_if(maps_, [](const auto& entry) { return entry.second.use_count() == 1; });
    sweep_at_ = (2 * maps_.size()) + 16;
  }
  return maps_[signature] = std::make_shared<DomainMap>(rule, signature, EligibleFor(rule), cluster_);
}

const NodeSet& DomainMaps::EligibleFor(const DomainRule& rule) {
  ShapeKey key;
  key.Add(rule.node_selector, rule.node_affinity, rule.tolerations);
  std::optional<NodeSet>& nodes = eligible_[key.bytes()];
  if (!nodes) KeepEligible(cluster_, rule, nodes.emplace(cluster_.nodes()));
  return *nodes;
}

void DomainMaps::NodeChanged(NodeId node, const Node* before, const Node* after) {
  node_moved_ = before == nullptr || after == nullptr || before->taints != after->taints ||
                read_labels_.DifferIn(before->labels, after->labels);
  if (!node_moved_) return;
  eligible_.Clear();
  for (const auto& [signature, map] : maps_) map->Update(node, cluster_);
}

Tally::Tally(DomainMapPtr map, const std::string& signature)
    : map_(std::move(map)), signature_(signature + map_->signature()) {
  map_->tallies_.insert(this);
}

void Tally::Add(NodeId node, int64_t change) {
  int64_t& count = by_node_[node];
  count += change;
  if (count == 0) by_node_.erase(node);
  AddToDomain(map_->DomainOf(node), change);
}

void Tally::AddPodsOf(const Tally& other) {
  for (const auto& [node, count] : other.by_node_) Add(node, count);
}

int64_t Tally::OnNode(NodeId node) const {
  const auto found = by_node_.find(node);
  return found == by_node_.end() ? 0 : found->second;
}

int64_t Tally::InDomain(const Symbol* domain) const {
  const auto found = domain != nullptr ? by_domain_.find(*domain) : by_domain_.end();
  return found == by_domain_.end() ? 0 : found->second;
}

void Tally::RejectCrowded(const DomainMap& domains, int64_t most, const Reason& reason,
                          Candidates& candidates) const {
  if (most < 0 || candidates.nodes().Count() <= std::max(by_domain_.size(), kLanes)) {
    candidates.RejectIf(reason, [&](NodeId node) { return InDomain(domains.DomainOf(node)) > most; });
    return;
  }
  // Few domains have any pods, so it is quicker to start from those.
  NodeBitset crowded;
  for (const auto& [domain, count] : by_domain_) {
    const auto members = count > most ? domains.members_.find(domain) : domains.members_.end();
    if (members != domains.members_.end()) crowded.Unite(members->second);
  }
  candidates.Reject(reason, NodeSet(crowded));
}

int64_t Tally::Minimum() const {
  return by_domain_.empty() || by_domain_.size() < map_->domain_count() ? 0
                                                                        : domains_with_count_.begin()->first;
}

int64_t Tally::MinimumAfterAdding(int64_t count, int64_t more) const {
  const int64_t lowest = Minimum();
  if (count != lowest) return lowest;
  const size_t at_lowest =
      lowest == 0 ? map_->domain_count() - by_domain_.size() : domains_with_count_.begin()->second;
  if (at_lowest != 1) return lowest;
  const auto next = domains_with_count_.upper_bound(lowest);
  return next == domains_with_count_.end() ? count + more : std::min(count + more, next->first);
}

void Tally::AddToDomain(const Symbol* domain, int64_t change) {
  if (domain == nullptr || change == 0) return;
  int64_t& count = by_domain_[*domain];
  if (count > 0 && --domains_with_count_[count] == 0) domains_with_count_.erase(count);
  count += change;
  if (count > 0) {
    ++domains_with_count_[count];
  } else {
    by_domain_.erase(*domain);
  }
}

int64_t MixIntoKey(int64_t key, int64_t value) {
  uint64_t mixed = (static_cast<uint64_t>(key) + 0x9E3779B97F4A7C15ULL) * 0xD6E8FEB86659FD93ULL;
  mixed ^= mixed >> 32U;
  mixed *= 0xD6E8FEB86659FD93ULL;
  return static_cast<int64_t>((mixed ^ (mixed >> 32U)) + static_cast<uint64_t>(value));
}

}  // namespace muster
