#include "framework/placement/node/node_picker.h"

#include <algorithm>

#include "base/text.h"

namespace muster {
namespace {

// The cost of preparing a pod, in evaluations of one node.
constexpr uint64_t kStepsPerPod = 50;
// Up to this many nodes, an uncached pass over an area is cheaper than caching a Shape for it.
constexpr size_t kSmallArea = 128;

NodeSet NodesOf(const NodePicker::Area& area, const ClusterState& cluster) {
  if (area.nodes == nullptr) return NodeSet(cluster.nodes());
  NodeSet nodes = *area.nodes;
  nodes.Intersect(cluster.nodes());
  return nodes;
}

}  // namespace

std::optional<NodeId> NodePicker::Pick(PreparedPod& pod, const Area& area) {
  CountPodsPrepared(pod.cost());
  if (!pod.verdict().passed()) return std::nullopt;
  const bool plain_pass = !pod.shareable() || (area.nodes != nullptr && area.nodes->Count() <= kSmallArea);
  const std::optional<NodeId> best =
      plain_pass ? PickUncached(pod, NodesOf(area, pod.cluster())) : PickFromShape(pod, area);
  steps_ += pod.TakeReportedSteps();
  return best;
}

std::optional<NodeId> NodePicker::PickUncached(PreparedPod& pod, NodeSet nodes) {
  steps_ += nodes.Count() * pod.cost();
  pod.Filter(nodes);
  if (nodes.empty()) return std::nullopt;
  const NodeColumn<int64_t>& totals = scoring_.SumPlain(pod, nodes);
  if (std::ranges::all_of(pod.scorers(), &PreparedPod::ScoreStage::plain))
    return BestOf(nodes, totals, pod.cluster());
  top_nodes_.clear();
  nodes.ForEach(
      [&](NodeId node) { top_nodes_.push_back({{totals[node], pod.cluster().tie_break(node), node}}); });
  scoring_.AddDeferred(pod, nodes, top_nodes_);
  return BestTopNode();
}

std::optional<NodeId> NodePicker::PickFromShape(PreparedPod& pod, const Area& area) {
  const size_t slots = pod.cluster().slots();
  // A shape key starts with the length of a scheduler name, which is never 0.
  Shape* shape = area.nodes == nullptr
                     ? shapes_.Get(pod.shape_key(), slots)
                     : shapes_.Get(Cat(std::string(1, '\0'), area.id, ":", pod.shape_key()), slots);
  if (shape == nullptr) return PickUncached(pod, NodesOf(area, pod.cluster()));
  steps_ += shape->Refresh(pod, area.nodes, scoring_) * pod.cost();

  top_nodes_.clear();
  shape->ranking().ListTopNodes(top_nodes_);
  steps_ += top_nodes_.size() * pod.cost();
  NodeSet leaders;
  for (const TopNode& top : top_nodes_) leaders.Add(top.best.node);
  pod.Filter(Scope::kDomain, leaders);
  if (leaders.empty()) return std::nullopt;
  std::erase_if(top_nodes_, [&](const TopNode& top) { return !leaders.Contains(top.best.node); });
  if (top_nodes_.size() == 1) return top_nodes_[0].best.node;
  scoring_.AddDeferred(pod, leaders, top_nodes_);
  if (pod.bonus() > 0) {
    const int64_t lowest = std::ranges::min(top_nodes_, {}, &TopNode::rank).rank;
    for (TopNode& top : top_nodes_) top.best.score += top.rank == lowest ? pod.bonus() : 0;
  }
  return BestTopNode();
}

bool NodePicker::Takes(PreparedPod& pod, const Area& area, NodeId node) {
  CountPodsPrepared(pod.cost());
  if (!pod.cluster().nodes().Test(node) || (area.nodes != nullptr && !area.nodes->Contains(node)))
    return false;
  NodeSet nodes(node);
  pod.Filter(nodes);
  steps_ += pod.TakeReportedSteps();
  return !nodes.empty();
}

NodeSet NodePicker::Feasible(PreparedPod& pod, const Area& area) {
  NodeSet nodes = NodesOf(area, pod.cluster());
  steps_ += nodes.Count() * pod.cost();
  pod.Filter(nodes);
  steps_ += pod.TakeReportedSteps();
  return nodes;
}

NodeSet NodePicker::Room(PreparedPod& pod, const Area& area, NodeColumn<int64_t>& room) {
  NodeSet nodes = NodesOf(area, pod.cluster());
  steps_ += (kStepsPerPod + nodes.Count()) * pod.cost();
  pod.ApplyPermanentFilters(nodes);
  steps_ += pod.TakeReportedSteps();
  pod.LimitRoom(nodes, room);
  return nodes;
}

NodeColumn<int64_t>& NodePicker::Scratch(const ClusterState& cluster) {
  scratch_.Grow(cluster.slots());
  return scratch_;
}

void NodePicker::CountPodsPrepared(uint64_t pods) { steps_ += pods * kStepsPerPod; }

NodeId NodePicker::BestTopNode() const { return std::ranges::max(top_nodes_, {}, &TopNode::best).best.node; }

std::shared_ptr<const Diagnosis> NodePicker::Diagnose(PreparedPod& pod, const Area& area) {
  const ClusterState& cluster = pod.cluster();
  if (diagnosed_at_ != cluster.journal().position()) diagnoses_.Clear();
  diagnosed_at_ = cluster.journal().position();
  std::shared_ptr<const Diagnosis> unshared;
  const bool shareable = pod.filters_shareable() && pod.verdict().passed();
  std::shared_ptr<const Diagnosis>& known =
      shareable ? diagnoses_[Cat(area.id, ":", pod.filter_key())] : unshared;
  if (known) return known;

  auto diagnosis = std::make_shared<Diagnosis>();
  NodeSet nodes = NodesOf(area, cluster);
  diagnosis->node_count = cluster.nodes().count();
  steps_ += nodes.Count() * pod.cost();
  if (area.nodes != nullptr) {
    NodeSet all(cluster.nodes());
    Candidates(all, diagnosis.get())
        .KeepOnly({Verdict::Code::kUnresolvable, "node(s) were outside the placement"}, nodes);
  }
  pod.Filter(nodes, diagnosis.get());
  diagnosis->fits = !nodes.empty();
  known = std::move(diagnosis);
  return known;
}

}  // namespace muster
