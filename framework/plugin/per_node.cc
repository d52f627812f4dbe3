#include "framework/plugin/per_node.h"

#include <map>

namespace muster {

void PerNodeFilter::Filter(const PodContext& context, Candidates& candidates) const {
  std::map<std::pair<std::string, Verdict::Code>, NodeSet> rejected;
  candidates.nodes().ForEach([&](NodeId node) {
    Verdict verdict = FilterNode(context, node);
    if (!verdict.passed()) rejected[{std::move(verdict.message), verdict.code}].Add(node);
  });
  for (auto& [why, nodes] : rejected) candidates.Reject({why.second, why.first}, std::move(nodes));
}

void PerNodeScore::Score(const PodContext& context, const NodeSet& nodes, NodeColumn<int64_t>& scores) const {
  nodes.ForEach([&](NodeId node) { scores[node] = ScoreNode(context, node); });
}

}  // namespace muster
