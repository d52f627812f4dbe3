#include <algorithm>

#include "framework/plugin/registration.h"
#include "plugins/builtin.h"
#include "plugins/queues/definitions/args.h"
#include "plugins/queues/queue_system.h"

namespace muster::queues {
namespace {

using BarredClasses = std::vector<PoolMask>;

// A profile's part in the QueueSystem: the filter that keeps each member of a unit within its quota, as the
// members before it in a trial have left that.
class Queues final : public PreFilterPlugin, public FilterPlugin {
 public:
  static std::optional<QueueArgs> ReadArgs(const Field& args) { return ReadQueueArgs(args); }

  Queues(const std::optional<QueueArgs>& args, PluginHost& host)
      : system_(host.shared().Get<QueueSystem>(host)) {
    system_.AddProfile(host.scheduler_name(), args ? &*args : nullptr);
  }

  void StartLeading() override { system_.StartLeading(); }

  PreFilterResult PreFilter(const PodContext& context) override {
    BarredClasses barred = system_.BarredClassesOf(context.pod);
    if (barred.empty()) return {Verdict::Skip()};
    context.state.Emplace<BarredClasses>() = std::move(barred);
    return {};
  }

  Scope SignFilter(const PodContext& context, ShapeKey& key) const override {
    key.Add(BarredIn(context));
    // Evictions may lift the bar, which they never do for a static filter.
    return Scope::kNode;
  }

  void Filter(const PodContext& context, Candidates& candidates) const override {
    const BarredClasses& barred = BarredIn(context);
    candidates.RejectIf(
        {Verdict::Code::kUnschedulable, "node(s) would take the pod's queue past its quota"},
        [&](NodeId node) { return std::ranges::binary_search(barred, system_.pools().Of(node)); });
  }

 private:
  // A profile may leave out PreFilter.
  const BarredClasses& BarredIn(const PodContext& context) const {
    if (const auto* known = context.state.Find<BarredClasses>()) return *known;
    return context.state.Emplace<BarredClasses>() = system_.BarredClassesOf(context.pod);
  }

  QueueSystem& system_;
};

}  // namespace

PluginInfo QueuesInfo() {
  PluginInfo info = DescribePlugin<Queues>("Queues");
  info.shares_args = true;
  return info;
}

}  // namespace muster::queues
