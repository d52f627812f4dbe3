#include <algorithm>
#include <map>

#include "framework/plugin/registration.h"
#include "plugins/builtin.h"
#include "plugins/reservation/ends/estimator.h"
#include "plugins/reservation/maintenance_windows.h"

namespace muster::reservation {
namespace {

// This outweighs all the other default scorers together.
constexpr int64_t kMaintenanceWeight = 100;

// Keeps a pod with a limit off the nodes whose window it would reach, and any pod off those whose window has
// begun. A job without a limit takes a node with a window to come only if it fits nowhere else.
class NodeMaintenance final : public PlacementGeneratePlugin,
                              public PreFilterPlugin,
                              public FilterPlugin,
                              public PreScorePlugin,
                              public ScorePlugin {
 public:
  explicit NodeMaintenance(PluginHost& host)
      : windows_(host.shared().Get<MaintenanceWindows>(host)),
        estimator_(host.shared().Get<Estimator>(host)) {}

  void StartLeading() override { windows_.StartLeading(); }

  PreFilterResult PreFilter(const PodContext& context) override {
    return {Verdict::SkipIf(windows_.empty() || context.pod.is_node_agent())};
  }
  Scope SignFilter(const PodContext& context, ShapeKey& key) const override {
    const MaintenanceWindows::Span span = SpanOf(context.pod);
    key.Add(span.after, span.until);
    return Scope::kStatic;
  }
  void Filter(const PodContext& context, Candidates& candidates) const override {
    const MaintenanceWindows::Span span = SpanOf(context.pod);
    candidates.RejectIf({Verdict::Code::kUnresolvable, "node(s) have maintenance before the pod would end"},
                        [&](NodeId node) { return span.Meets(context.cluster.node(node)); });
  }

  Verdict PreScore(const PodContext& context) override {
    return Verdict::SkipIf(windows_.empty() || estimator_.limits().Of(context.pod).exists());
  }
  Scope SignScore(const PodContext& /*context*/, ShapeKey& key) const override {
    key.Add(Future().after, Future().until);
    return Scope::kStatic;
  }
  void Score(const PodContext& context, const NodeSet& nodes, NodeColumn<int64_t>& scores) const override {
    const MaintenanceWindows::Span future = Future();
    nodes.ForEach(
        [&](NodeId node) { scores[node] = future.Meets(context.cluster.node(node)) ? 0 : kMaxScore; });
  }

  // A gang's domain is chosen by its room and not by scores, so the other nodes are tried alone first.
  Verdict GeneratePlacements(PlacementSearch& search) const override {
    const Unit& unit = search.unit();
    if (windows_.empty() || !unit.gang || unit.run.is_limit || &search.group() != &search.gang().root)
      return Verdict::Skip();
    const MaintenanceWindows::Span future = Future();
    NodeSet others(search.cluster().nodes());
    others.RemoveIf([&](NodeId node) { return future.Meets(search.cluster().node(node)); });
    if (others.Count() < search.cluster().nodes().count()) search.Try({.nodes = std::move(others)});
    return Verdict::Skip();
  }
  bool SignUnit(const Unit& /*unit*/, ShapeKey& /*key*/) const override { return true; }

 private:
  MaintenanceWindows::Span Future() const { return windows_.SpanOf(estimator_.trial_time(), 2 * kNever); }

  MaintenanceWindows::Span SpanOf(const Pod& pod) const {
    const int64_t start = estimator_.trial_time();
    const TimeLimit limit = estimator_.limits().Of(pod);
    return windows_.SpanOf(start,
                           std::max(limit.exists() ? limit.EndFrom(start) + GraceOf(pod) : 0, start + 1));
  }

  MaintenanceWindows& windows_;
  const Estimator& estimator_;
};

}  // namespace

PluginInfo NodeMaintenanceInfo() {
  return DescribePlugin<NodeMaintenance>("NodeMaintenance", kMaintenanceWeight);
}

}  // namespace muster::reservation
