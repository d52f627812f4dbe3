#include <map>
#include <set>

#include "base/text.h"
#include "framework/plugin/per_node.h"
#include "framework/plugin/registration.h"
#include "tests/support/catch.h"
#include "tests/support/world.h"

namespace muster::test {
namespace {

// What a test wants of the Probe plugin, and what that has seen.
struct Script {
  std::function<Verdict(const Pod&)> pre_enqueue;
  std::function<Verdict(const PodContext&, NodeId)> filter;
  std::function<PostFilterResult(const Unit&, WhatIf&)> post_filter;
  std::function<Verdict(const Pod&)> reserve;
  std::function<PermitResult(const Pod&)> permit;
  bool slow_pre_bind = false;
  bool place_by_rack = false;

  std::vector<std::string> calls;
  std::map<std::string, Completion> permits;
  std::map<std::string, Completion> pre_binds;
};

class Probe final : public PreEnqueuePlugin,
                    public PlacementGeneratePlugin,
                    public PreFilterPlugin,
                    public PerNodeFilter,
                    public PostFilterPlugin,
                    public PerNodeScore,
                    public PlacementScorePlugin,
                    public ReservePlugin,
                    public PermitPlugin,
                    public PreBindPlugin,
                    public PostBindPlugin {
 public:
  explicit Probe(Script* script) : script_(*script) {}

  std::vector<RequeueHint> EventsToRegister() const override { return {{ClusterEvent::Kind::kNodeRemoved}}; }

  Verdict PreEnqueue(const Pod& pod) const override {
    return script_.pre_enqueue ? script_.pre_enqueue(pod) : Verdict();
  }

  Verdict GeneratePlacements(PlacementSearch& search) const override {
    if (!script_.place_by_rack) return Verdict::Skip();
    const ClusterState& cluster = search.cluster();
    std::map<std::string, NodeSet> racks;
    NodeSet(cluster.nodes()).ForEach([&](NodeId node) {
      racks[cluster.node(node).name.text().substr(0, 1)].Add(node);
    });
    for (auto& [name, nodes] : racks) {
      if (search.Try({name, std::move(nodes)}).done) break;
    }
    return Verdict::Success();
  }

  // The less cpu a plan leaves free in its rack, the better.
  int64_t ScorePlacement(const Unit& /*unit*/, const Placement& placement, const Plan& /*plan*/,
                         const ClusterState& cluster) const override {
    int64_t score = kMaxScore;
    if (placement.nodes)
      placement.nodes->ForEach(
          [&](NodeId node) { score -= cluster.resources()[CpuResource()].Free(node) / 1000; });
    return score;
  }

  PreFilterResult PreFilter(const PodContext& context) override {
    context.state.Emplace<std::string>() = context.pod.name;
    return {};
  }
  Verdict FilterNode(const PodContext& context, NodeId node) const override {
    return script_.filter ? script_.filter(context, node) : Verdict();
  }
  int64_t ScoreNode(const PodContext& context, NodeId node) const override {
    return context.cluster.node(node).name.text() == "favourite" ? 1000 : -5;
  }
  PostFilterResult PostFilter(const Unit& unit, const Diagnosis& /*diagnosis*/, WhatIf& what_if) override {
    return script_.post_filter ? script_.post_filter(unit, what_if) : PostFilterResult();
  }

  Verdict Reserve(const BindContext& context) override {
    Note("Reserve", context);
    return script_.reserve ? script_.reserve(context.pod) : Verdict();
  }
  void Unreserve(const BindContext& context) override { Note("Unreserve", context); }
  PermitResult Permit(const BindContext& context, Completion decide) override {
    Note("Permit", context);
    script_.permits[context.pod.name] = std::move(decide);
    return script_.permit ? script_.permit(context.pod) : PermitResult::Allow();
  }
  void PreBind(const BindContext& context, Completion done) override {
    Note("PreBind", context);
    if (!script_.slow_pre_bind) done(Verdict::Success());
    script_.pre_binds[context.pod.name] = std::move(done);
  }
  void PostBind(const BindContext& context) override { Note("PostBind", context); }

 private:
  // By the name that PreFilter wrote, which shows that the state travels with the pod.
  void Note(const char* point, const BindContext& context) {
    script_.calls.push_back(Cat(point, " ", *context.state.Find<std::string>()));
  }

  Script& script_;
};

// Two nodes with room for one pod each.
struct Probed {
  Probed() { world.PutNodes(2, {{"cpu", "1"}}); }
  void PutGang(int members = 2, int min_count = 2) {
    world.PutMany(members, "g", MakePod("", {{"cpu", "1"}}).Gang("g", min_count));
  }
  void WaitAtPermit() {
    script.permit = [](const Pod&) { return PermitResult::Wait(30s); };
  }
  int Calls(const std::string& call) const {
    return static_cast<int>(std::ranges::count(script.calls, call));
  }

  Script script;
  World world{"", {{.name = "Probe", .points = PointsOf<Probe>(), .configure = [this](const Field&) {
                      return FactoryOf<Probe>(&script);
                    }}}};
};

}  // namespace

TEST_CASE_METHOD(Probed, "each commit point is a barrier for the whole gang") {
  PutGang();
  world.Run();
  CHECK(script.calls == std::vector<std::string>{"Reserve g-0", "Reserve g-1", "Permit g-0", "Permit g-1",
                                                 "PreBind g-0", "PreBind g-1", "PostBind g-0",
                                                 "PostBind g-1"});
}

TEST_CASE_METHOD(Probed, "a gang that does not fit reserves nothing") {
  PutGang(3, 3);
  world.Run();
  CHECK(script.calls.empty());
}

TEST_CASE_METHOD(Probed, "a gang at Permit keeps its room until every member is allowed") {
  WaitAtPermit();
  PutGang();
  world.Run();
  world.Put(MakePod("other", {{"cpu", "1"}}));
  script.permits["g-0"](Verdict::Success());
  world.Run();
  CHECK(world.Bound() == 0);
  CHECK(world.Pod("other").reason == "Unschedulable");
  script.permits["g-1"](Verdict::Success());
  // Only the first decision counts.
  script.permits["g-1"](Verdict::Unschedulable("too late"));
  world.Run();
  CHECK(world.Bound("g") == 2);
}

TEST_CASE_METHOD(Probed, "one member's failure before the bind returns the whole gang") {
  std::string message;
  WaitAtPermit();
  PutGang();
  SECTION("rejected at Reserve") {
    script.reserve = [](const Pod& pod) {
      return pod.name == "g-1" ? Verdict::Unschedulable("no licence") : Verdict();
    };
    message = R"(member g-1: rejected by Reserve plugin "Probe": no licence)";
  }
  SECTION("rejected at once at Permit") {
    script.permit = [](const Pod& pod) {
      return pod.name == "g-1" ? PermitResult::Reject("no") : PermitResult::Allow();
    };
    message = R"(member g-1: rejected by Permit plugin "Probe": no)";
  }
  SECTION("rejected later at Permit") {
    world.Run();
    script.permits["g-1"](Verdict::Unschedulable("over budget"));
    message = R"(member g-1: rejected by Permit plugin "Probe": over budget)";
  }
  SECTION("timed out at Permit") {
    world.Run();
    script.permits["g-0"](Verdict::Success());
    world.Run(28s);
    message = R"(member g-1: rejected by Permit plugin "Probe": no decision after 30s)";
  }
  SECTION("failed in PreBind") {
    script.permit = nullptr;
    script.slow_pre_bind = true;
    world.Run();
    script.pre_binds["g-0"](Verdict::Success());
    script.pre_binds["g-1"](Verdict::Error("no volume"));
    message = R"(member g-1: running PreBind plugin "Probe": no volume)";
  }
  world.Run(100ms);
  CHECK(world.Requests("binding") == 0);
  CHECK(Calls("Unreserve g-0") == 1);
  CHECK(Calls("Unreserve g-1") == 1);
  CHECK(world.Pod("g-0").message == "gang default/g: " + message);

  // It holds nothing now, and is tried again after its backoff.
  script = {};
  world.PutMany(2, "other", MakePod("", {{"cpu", "1"}}));
  world.Run(100ms);
  CHECK(world.Bound("other") == 2);
  world.DeletePod("other-0");
  world.DeletePod("other-1");
  world.Run();
  CHECK(world.Bound("g") == 2);
}

TEST_CASE_METHOD(Probed, "a gang at Permit binds nothing once a member or a node is gone") {
  WaitAtPermit();
  PutGang();
  world.Run();
  const auto permits = script.permits;
  SECTION("deleted member") { world.DeletePod("g-1"); }
  SECTION("terminating member") {
    world.PatchPod("g-1", R"({"metadata":{"deletionTimestamp":"2026-01-01T00:00:00Z"}})");
  }
  SECTION("deleted node") { world.DeleteNode("n-1"); }
  world.Run(0s);
  for (const auto& [pod, decide] : permits) decide(Verdict::Success());
  world.Run(1min);
  CHECK(world.Requests("binding") == 0);
  CHECK(Calls("Unreserve g-0") == 1);
}

TEST_CASE_METHOD(Probed, "a plan whose room has gone by the time of its binds is made again") {
  script.slow_pre_bind = true;
  PutGang();
  world.Run();
  bool still_fits = false;
  SECTION("another scheduler takes the room") { world.Put(MakePod("theirs", {{"cpu", "1"}}).On("n-1")); }
  SECTION("the node is cordoned") {
    world.Put(MakeNode("n-1", {{"cpu", "1"}}).Spec(R"({"unschedulable":true})"));
  }
  SECTION("the node shrinks") { world.Put(MakeNode("n-1", {{"cpu", "500m"}})); }
  SECTION("another scheduler takes only what is spare") {
    world.Put(MakePod("theirs").On("n-1"));
    still_fits = true;
  }
  world.Run();
  script.slow_pre_bind = false;
  for (const auto& [name, done] : std::map(script.pre_binds)) done(Verdict::Success());
  world.Run(0s);
  CHECK(world.Requests("binding") == (still_fits ? 2 : 0));
  if (still_fits) return;
  CHECK_THAT(world.Pod("g-0").message, HasSubstring("node n-1 changed before the bind: "));
  world.Put(MakeNode("spare", {{"cpu", "1"}}));
  world.Run(5s);
  CHECK(std::set{world.Pod("g-0").node, world.Pod("g-1").node} == std::set<std::string>{"n-0", "spare"});
}

TEST_CASE_METHOD(Probed, "a rejected member beyond the minimum does not hold up the others") {
  script.permit = [](const Pod& pod) {
    return pod.name == "g-0" ? PermitResult::Reject("no") : PermitResult::Allow();
  };
  PutGang(2, 1);
  world.Run();
  CHECK(world.Bound("g-0") == 0);
  CHECK(world.Bound("g-1") == 1);
}

TEST_CASE_METHOD(Probed, "draining does not wait for Permit") {
  WaitAtPermit();
  PutGang();
  world.Run();
  bool drained = false;
  world.scheduler().Drain([&] { drained = true; });
  world.Run(100ms);
  CHECK(drained);
  CHECK(world.Bound() == 0);
}

TEST_CASE_METHOD(Probed, "a per-node plugin filters with its own reasons, and scores") {
  script.filter = [](const PodContext& context, NodeId node) {
    const std::string& name = context.cluster.node(node).name.text();
    return name.starts_with("n-") ? Verdict::Unresolvable("dislikes " + name) : Verdict();
  };
  world.Put(MakePod("p"));
  world.Run();
  CHECK(world.Pod("p").message.starts_with(
      "0/2 nodes are available: 1 dislikes n-0, 1 dislikes n-1. preemption:"));
  for (const char* name : {"a", "b", "favourite", "y", "z"}) world.Put(MakeNode(name, {}));
  world.Run(0s);
  CHECK(world.Pod("p").node == "favourite");
}

TEST_CASE_METHOD(Probed, "a filter's error is no reason to buy nodes, and is retried") {
  script.filter = [](const PodContext&, NodeId) { return Verdict::Error("inventory is down"); };
  world.Put(MakePod("p"));
  world.Run(100ms);
  CHECK(world.Pod("p").reason == "SchedulerError");
  CHECK(world.Pod("p").message == "inventory is down");
  script.filter = nullptr;
  world.Run(1s);
  CHECK(world.Bound() == 1);
}

TEST_CASE_METHOD(Probed, "a hint lifts a PreEnqueue rejection") {
  script.pre_enqueue = [](const Pod&) { return Verdict::Unresolvable("closed today"); };
  world.Put(MakePod("p"));
  world.Run();
  CHECK(world.Pod("p").message == "closed today");
  script.pre_enqueue = nullptr;
  world.Put(MakeNode("no-help", {}));
  world.Run();
  CHECK(world.Bound() == 0);
  world.DeleteNode("no-help");
  world.Run(0s);
  CHECK(world.Bound() == 1);
}

TEST_CASE_METHOD(Probed, "a gang goes to the best-scored placement that takes all of it") {
  script.place_by_rack = true;
  for (const char* name : {"a1", "a2", "a3", "a4", "a5", "b1", "b2", "b3", "c1"})
    world.Put(MakeNode(name, {{"cpu", "1"}}));
  PutGang(3, 3);
  world.Run();
  for (const char* pod : {"g-0", "g-1", "g-2"}) CHECK(world.Pod(pod).node.starts_with("b"));

  world.PutMany(6, "big", MakePod("", {{"cpu", "1"}}).Gang("big", 6));
  world.Run();
  CHECK_THAT(world.Pod("big-0").message, HasSubstring("5 of 6 fit: short of 1 cpu"));
}

TEST_CASE_METHOD(Probed, "PostFilter can try evictions and have the freed room held") {
  world.Put(MakePod("victim", {{"cpu", "1"}}).On("n-1"));
  world.Put(MakePod("keeper", {{"cpu", "1"}}).On("n-0"));
  script.post_filter = [](const Unit& unit, WhatIf& what_if) {
    if (unit.ready[0]->name != "p") return PostFilterResult();
    const NodeId node = *what_if.cluster().Find(Symbol("n-1"));
    CHECK_FALSE(what_if.Fits(*unit.ready[0], node, nullptr));
    what_if.trial().RemovePod(*what_if.cluster().pods(node)[0], node);
    CHECK(what_if.Fits(*unit.ready[0], node, nullptr));
    return PostFilterResult{{Verdict::Code::kSuccess, "made room"}, {{unit.ready[0], Symbol("n-1")}}};
  };
  world.Put(MakePod("older", {{"cpu", "1"}}));
  world.Put(MakePod("p", {{"cpu", "1"}}));
  world.Run();
  CHECK(world.Pod("p").nominated == "n-1");
  CHECK(world.Pod("p").message == "0/2 nodes are available: 2 Insufficient cpu. made room");

  script.post_filter = nullptr;
  if (GENERATE(false, true)) world.Restart();
  world.DeletePod("victim");
  world.Run();
  CHECK(world.Pod("p").node == "n-1");
  CHECK(world.Bound("older") == 0);
}

TEST_CASE("a pod that is slow on its way to a node shows that node to others, until it is returned") {
  Probed probed;
  probed.WaitAtPermit();
  probed.PutGang();
  probed.world.Run(400ms);
  CHECK(probed.world.Pod("g-0").nominated.empty());
  probed.world.Run(1s);
  CHECK(std::set{probed.world.Pod("g-0").nominated, probed.world.Pod("g-1").nominated} ==
        std::set<std::string>{"n-0", "n-1"});
  probed.script.permit = [](const Pod& pod) {
    return pod.name == "other" ? PermitResult::Allow() : PermitResult::Reject("no");
  };
  probed.world.Run(29s);
  CHECK(probed.world.Pod("g-0").nominated.empty());
  probed.world.Put(MakePod("other", {{"cpu", "1"}}));
  probed.world.Run();
  CHECK(probed.world.Bound("other") == 1);
}

}  // namespace muster::test
