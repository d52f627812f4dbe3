#include "framework/cluster/node_matching.h"

namespace muster {
namespace {

void KeepLabelled(const ClusterState& cluster, const Symbol& key, const Symbol& value, NodeSet& nodes) {
  const LabelColumn& column = cluster.label(key);
  nodes.Intersect(column.labelled);
  nodes.RemoveIf([&](NodeId node) { return column.values[node] != value; });
}

}  // namespace

void KeepMatching(const ClusterState& cluster, const Labels& node_selector, NodeSet& nodes) {
  for (const auto& [key, value] : node_selector) KeepLabelled(cluster, key, value, nodes);
}

void KeepMatching(const ClusterState& cluster, const NodeSelectorTerm& term, NodeSet& nodes) {
  if (term.labels.empty() && term.names.empty()) nodes.Clear();
  for (const Requirement& requirement : term.labels) {
    if (requirement.op == Requirement::Op::kIn && requirement.values.size() == 1) {
      KeepLabelled(cluster, requirement.key, requirement.values[0], nodes);
      continue;
    }
    const LabelColumn& column = cluster.label(requirement.key);
    nodes.RemoveIf([&](NodeId node) { return !requirement.Matches(column.Find(node)); });
  }
  for (const Requirement& requirement : term.names) {
    nodes.RemoveIf([&](NodeId node) { return !requirement.Matches(&cluster.node(node).name); });
  }
}

void KeepMatching(const ClusterState& cluster, const NodeSelector& selector, NodeSet& nodes) {
  NodeSet matching;
  for (const NodeSelectorTerm& term : selector) {
    NodeSet by_term = nodes;
    KeepMatching(cluster, term, by_term);
    matching.Unite(by_term);
  }
  nodes = std::move(matching);
}

void KeepMatching(const ClusterState& cluster, const PodSpec& pod, NodeSet& nodes) {
  KeepMatching(cluster, pod.node_selector, nodes);
  if (pod.node_affinity.required) KeepMatching(cluster, *pod.node_affinity.required, nodes);
}

}  // namespace muster
