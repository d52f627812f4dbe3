// Muster with one more plugin. Nodes and pods carry a clearance from 0 to 10 as a label. A pod goes to the
// node with the least clearance that covers its own, and is bound only once someone has approved it.

#include <algorithm>
#include <map>

#include "cmd/scheduler/app.h"
#include "cmd/scheduler/registry.h"
#include "framework/cluster/mirror.h"
#include "framework/model/from_wire.h"
#include "framework/plugin/host.h"
#include "framework/plugin/per_node.h"
#include "framework/plugin/registration.h"
#include "proto/pod.pb.h"

namespace muster {
namespace {

int64_t ClearanceOf(const Labels& labels) {
  const Symbol* value = labels.Find(Symbol("example.com/clearance"));
  return value == nullptr ? 0 : std::clamp<int64_t>(ParseInt64(value->text()).value_or(0), 0, 10);
}

bool Approved(const PodPtr& pod) {
  return pod && pod->annotations.Find(Symbol("example.com/approved-by")) != nullptr;
}

class Clearance final : public PerNodeFilter, public PerNodeScore, public PermitPlugin {
 public:
  static Duration ReadArgs(const Field& args) {
    args.AllowOnly({"approvalTimeout"});
    return args["approvalTimeout"].GoDuration(std::chrono::minutes(5));
  }

  Clearance(Duration timeout, PluginHost& host)
      : timeout_(timeout), pods_(PodFromWire, std::bind_front(&Clearance::OnPodChanged, this)) {
    host.Watch({.type = &kPods, .field_selector = "status.phase!=Succeeded,status.phase!=Failed"},
               [this](const WatchEvent& event) { pods_.Apply(event); });
  }

  Scope SignFilter(const PodContext& context, ShapeKey& key) const override {
    key.Add(ClearanceOf(context.pod.labels));
    return Scope::kStatic;
  }
  Verdict FilterNode(const PodContext& context, NodeId node) const override {
    const bool covered = ClearanceOf(context.cluster.node(node).labels) >= ClearanceOf(context.pod.labels);
    return covered ? Verdict::Success() : Verdict::Unresolvable("node(s) had too little clearance");
  }

  Scope SignScore(const PodContext& /*context*/, ShapeKey& /*key*/) const override { return Scope::kStatic; }
  int64_t ScoreNode(const PodContext& context, NodeId node) const override {
    return kMaxScore - (10 * ClearanceOf(context.cluster.node(node).labels));
  }

  PermitResult Permit(const BindContext& context, Completion decide) override {
    // context.pod is the version that was placed; the watch may know a later one.
    if (Approved(pods_.Find(context.pod.Key()))) return PermitResult::Allow();
    waiting_[context.pod.uid] = std::move(decide);
    return PermitResult::Wait(timeout_);
  }

 private:
  void OnPodChanged(const PodPtr& before, const PodPtr& after) {
    if (!after) waiting_.erase(before->uid);
    if (!Approved(after)) return;
    if (const auto entry = waiting_.extract(after->uid)) entry.mapped()(Verdict::Success());
  }

  Duration timeout_;
  Mirror<Pod> pods_;
  std::map<std::string, Completion> waiting_;  // By pod UID.
};

}  // namespace
}  // namespace muster

int main(int argc, char** argv) {
  muster::PluginCatalog catalog = muster::BuiltinPlugins();
  catalog.push_back(muster::DescribePlugin<muster::Clearance>("Clearance"));
  return muster::Main(argc, argv, catalog);
}
