#include "base/metrics.h"
#include "framework/plugin/registration.h"
#include "proto/kinds/kinds.h"
#include "tests/plugins/preemption/gpu_cluster.h"

namespace muster::test {
namespace {

std::string ReservingWith(const std::string& args) {
  return Cat("pluginConfig: [{name: GangScheduling, args: {", args, "}}]");
}

Builder JobPod(const std::string& name, int gpus, int priority = 0) {
  return GpuPod(name, priority, gpus).Spec(R"({"restartPolicy":"Never"})");
}

Builder WithDeadline(Builder pod, int seconds) {
  return pod.Spec(Cat(R"({"activeDeadlineSeconds":)", seconds, "}"));
}

Builder CreatedAt(Builder pod, int64_t seconds) {
  return pod.Json(Cat(R"({"metadata":{"creationTimestamp":)", WorldTime(seconds), "}}"));
}

// Fails the members of gang `big` at one extension point, for as long as `*point` names it.
class Saboteur final : public ReservePlugin, public PermitPlugin, public PreBindPlugin {
 public:
  explicit Saboteur(const std::string* point) : point_(*point) {}

  Verdict Reserve(const BindContext& context) override { return At("Reserve", context); }
  void Unreserve(const BindContext& /*context*/) override {}
  PermitResult Permit(const BindContext& context, Completion /*decide*/) override {
    return {At("Permit", context)};
  }
  void PreBind(const BindContext& context, Completion done) override { done(At("PreBind", context)); }

 private:
  Verdict At(std::string_view point, const BindContext& context) const {
    return point_ == point && context.pod.name == "big-1" ? Verdict::Unschedulable("no") : Verdict::Success();
  }

  const std::string& point_;
};

class NewestFirst final : public QueueSortPlugin {
 public:
  bool Less(const Unit& a, const Unit& b) const override { return a.created_at > b.created_at; }
};

// Gangs reserve after a minute.
struct Reserving : GpuCluster {
  explicit Reserving(int nodes = 2, const std::string& args = "", const std::vector<PluginInfo>& extra = {},
                     const std::string& more_of_profile = "")
      : GpuCluster(nodes, Cat(ReservingWith("reserveAfter: 1m" + args), more_of_profile), 2, extra) {}

  // A gang of two whole nodes has reserved n-0, which is free, and n-1, where this pod runs.
  void ReserveBehind(Builder blocker, const Builder& member = JobPod("", 8)) {
    world.Put(blocker.On("n-1").Status(Cat(R"({"startTime":)", WorldTime(0), "}")));
    PutGang("big", 2, CreatedAt(member, 0));
    world.Run(1min + 2s);
    REQUIRE_THAT(world.Pod("big-0").message, HasSubstring("Room is reserved for it on 2 node(s)."));
  }
  // Whether a pod that comes now gets a node. It is gone again afterwards.
  bool Admits(const Builder& pod) {
    world.Put(CreatedAt(Builder(pod).Named("probe"), 60));
    world.Run(100ms);
    const bool bound = world.Bound("probe") == 1;
    world.DeletePod("probe");
    return bound;
  }
  bool AdmitsOn(int node) {
    return Admits(JobPod("", 1).Spec(Cat(R"({"nodeSelector":{"kubernetes.io/hostname":"n-)", node, "\"}}")));
  }
};

}  // namespace

TEST_CASE("a large gang starts when the pods that ran at reservation time, and their guests, have ended") {
  const bool reserves = GENERATE(true, false);
  const bool jobs = GENERATE(true, false);
  CAPTURE(reserves, jobs);
  GpuCluster cluster(4, reserves ? "" : ReservingWith("reserveAfter: 0s"));
  World& world = cluster.world;
  // One pod comes each minute, and each runs for 32.
  std::map<std::string, int> ends;
  const auto small = [&](const std::string& name) { return jobs ? JobPod(name, 1) : GpuPod(name, 0, 1); };
  for (int i = 0; i < 32; ++i) {
    world.Put(small(Cat("first-", i)).On(Cat("n-", i % 4)));
    ends[Cat("first-", i)] = i + 1;
  }
  cluster.PutGang("big", 4, CreatedAt(JobPod("", 8), 0));
  Names waiting;
  int last_end_when_reserved = 0;
  int started = 0;
  for (int minute = 1; minute < 200 && started == 0; ++minute) {
    world.Run(58s);
    for (const auto& [name, end] : ends) {
      if (end == minute) world.DeletePod(name);
    }
    world.Put(CreatedAt(small(Cat("later-", minute)), minute * 60));
    waiting.insert(Cat("later-", minute));
    world.Run(2s);
    std::erase_if(waiting, [&](const std::string& name) {
      return !world.Pod(name).node.empty() && ends.emplace(name, minute + 32).second;
    });
    if (last_end_when_reserved == 0 && world.Pod("big-0").message.find("is reserved") != std::string::npos)
      last_end_when_reserved =
          std::ranges::max_element(ends, {}, [](const auto& each) { return each.second; })->second;
    if (world.Bound("big") == 4) started = minute;
  }
  // A wrong guess may let jobs in, but their own ends let in no more.
  CHECK(started >= last_end_when_reserved);
  CHECK(started <= last_end_when_reserved + (jobs ? 32 : 0));
  CHECK((started > 0) == reserves);
}

TEST_CASE_METHOD(Reserving, "pods that a reservation keeps waiting say so, and it ends with its gang") {
  ReserveBehind(JobPod("blocker", 8));
  CHECK(metrics::Read("muster_reservations") == 1);
  CHECK(metrics::Read("muster_reserved_pods") == 2);
  world.Put(CreatedAt(JobPod("small", 1), 60));
  world.Put(CreatedAt(JobPod("stranger", 1), 60).Namespace("other"));
  world.Run();
  CHECK_THAT(world.Pod("small").message, HasSubstring("Room that would do is held for gang default/big."));
  CHECK_THAT(world.Pod("stranger", "other").message, HasSubstring("held for a gang of another namespace."));
  world.DeletePod("big-0");
  if (GENERATE(false, true)) world.DeletePod("big-1");
  world.Run();
  CHECK(world.Bound("s") == 2);
  CHECK(metrics::Read("muster_reservations") == 0);
}

TEST_CASE("a reservation survives a plan that fails before its binds") {
  std::string point = GENERATE("Reserve", "Permit", "PreBind");
  CAPTURE(point);
  Reserving cluster(2, "",
                    {{.name = "Saboteur", .points = PointsOf<Saboteur>(), .configure = [&](const Field&) {
                        return FactoryOf<Saboteur>(&point);
                      }}});
  World& world = cluster.world;
  cluster.ReserveBehind(JobPod("blocker", 8));
  world.Put(CreatedAt(JobPod("small", 1), 60));
  world.Run();
  world.DeletePod("blocker");
  world.Run(9min);
  REQUIRE_THAT(world.Pod("big-0").message, HasSubstring(Cat("rejected by ", point)));
  CHECK(world.Bound() == 0);

  SECTION("and the gang starts once a plan passes") {
    point.clear();
    world.Run(15s);
    CHECK(world.Bound("big") == 2);
    world.DeletePod("small");
    world.Run();
  }
  SECTION("but no longer than reserveTimeout") {
    world.Run(2min);
    CHECK(world.Bound("small") == 1);
  }
  CHECK(metrics::Read("muster_reservations") == 0);
}

TEST_CASE("a reservation yields by the order of the profile's QueueSort plugin") {
  Reserving cluster(2, "", {DescribePlugin<NewestFirst>("NewestFirst")},
                    "\nplugins: {multiPoint: {disabled: [{name: PrioritySort}]}}");
  cluster.ReserveBehind(JobPod("blocker", 8));
  cluster.world.Put(CreatedAt(JobPod("older", 1), -60));
  cluster.world.Put(CreatedAt(JobPod("newer", 1), 60));
  cluster.world.Run();
  CHECK(cluster.world.Bound("older") == 0);
  CHECK(cluster.world.Bound("newer") == 1);
}

TEST_CASE_METHOD(Reserving, "a reservation never keeps a DaemonSet's pod off its node") {
  ReserveBehind(JobPod("blocker", 8, 5), JobPod("", 8, 5).Spec(R"({"preemptionPolicy":"Never"})"));
  CHECK_FALSE(Admits(GpuPod("", 0, 1)));
  CHECK(Admits(OfDaemonSet(GpuPod("", 0, 1))));
}

TEST_CASE_METHOD(Reserving, "a reservation lets in what cannot delay the gang, or cannot go elsewhere") {
  const Builder pinned = JobPod("", 1, 5).Spec(R"({"nodeSelector":{"kubernetes.io/hostname":"n-0"}})");
  SECTION("by priority, age and Kueue's choice") {
    ReserveBehind(JobPod("blocker", 8, 5), JobPod("", 8, 5));
    CHECK_FALSE(Admits(JobPod("", 1, 5)));
    CHECK(Admits(JobPod("", 1, 6)));
    CHECK(Admits(JobPod("", 1, 4)));
    CHECK_FALSE(Admits(OfKueueJob(pinned, "job")));
    world.Put(AdmittedWorkloadOf("job", 1));
    CHECK_FALSE(Admits(OfKueueJob(JobPod("", 1, 4), "job")));
    CHECK_FALSE(Admits(pinned));
    CHECK(Admits(OfKueueJob(pinned, "job")));
    world.Put(CreatedAt(JobPod("older", 1, 5), -1));
    world.Run();
    CHECK(world.Bound("older") == 1);
  }
  SECTION("no lower pod if the gang does not preempt") {
    ReserveBehind(JobPod("blocker", 8, 5), JobPod("", 8, 5).Spec(R"({"preemptionPolicy":"Never"})"));
    CHECK_FALSE(Admits(JobPod("", 1, 4)));
  }
  SECTION("a pod whose deadline comes before the blockers'") {
    ReserveBehind(WithDeadline(JobPod("blocker", 8), 500));
    CHECK(Admits(WithDeadline(JobPod("", 1), 430)));
    CHECK_FALSE(Admits(WithDeadline(JobPod("", 1), 450)));
    CHECK_FALSE(Admits(JobPod("", 1)));
  }
  SECTION("or before the guess, if one blocker has none") {
    world.Put(JobPod("endless", 4).On("n-1").Status(Cat(R"({"startTime":)", WorldTime(-1000), "}")));
    ReserveBehind(WithDeadline(JobPod("blocker", 4), 500));
    CHECK(Admits(WithDeadline(JobPod("", 1), 1200)));
    CHECK_FALSE(Admits(WithDeadline(JobPod("", 1), 1400)));
  }
  SECTION("a blocker that ends early takes its deadline along") {
    world.Put(WithDeadline(JobPod("early", 4), 9000).On("n-1"));
    ReserveBehind(WithDeadline(JobPod("blocker", 4), 500));
    CHECK(Admits(WithDeadline(JobPod("", 1), 5000)));
    world.DeletePod("early");
    CHECK_FALSE(Admits(WithDeadline(JobPod("", 1), 5000)));
  }
  SECTION("and a pod that is not in the way needs none") {
    world.Put(GpuPod("agent", 0, 0).On("n-1"));
    ReserveBehind(WithDeadline(JobPod("blocker", 4), 500));
    CHECK(Admits(WithDeadline(JobPod("", 1), 10)));
  }
}

TEST_CASE_METHOD(Reserving, "a lower pod that used reserved room is preempted when the rest is clear") {
  ReserveBehind(JobPod("blocker", 8, 5), JobPod("", 8, 5));
  world.Put(CreatedAt(JobPod("filler", 8, 1), 60));
  world.Run(5min);
  REQUIRE(world.Bound("filler") == 1);
  CHECK(Evicted().empty());
  world.Put(CreatedAt(JobPod("rival", 8, 5), 300).Spec(R"({"preemptionPolicy":"Never"})"));
  world.DeletePod("blocker");
  world.Run();
  CHECK(Evicted() == Names{"filler"});
  CHECK(metrics::Read("muster_reservations") == 0);
  EndEvicted();
  CHECK(world.Bound("big") == 2);
}

TEST_CASE("a reservation takes the nodes that clear soonest, and the gang starts wherever room comes first") {
  Reserving cluster(4);
  World& world = cluster.world;
  const std::string started = Cat(R"({"startTime":)", WorldTime(0), "}");
  world.Put(GpuPod("service", 0, 4).On("n-0"));
  world.Put(WithDeadline(JobPod("late", 4), 9000).On("n-1").Status(started));
  world.Put(WithDeadline(JobPod("soon", 4), 300).On("n-2").Status(started));
  world.Put(JobPod("old", 4).On("n-3").Status(Cat(R"({"startTime":)", WorldTime(-90000), "}")));
  cluster.PutGang("big", 1, CreatedAt(JobPod("", 8), 0));
  world.Run(62s);
  for (int node = 0; node < 4; ++node) CHECK(cluster.AdmitsOn(node) == (node != 2));
  world.DeletePod("service");
  world.Run();
  CHECK(world.Pod("big-0").node == "n-0");
  CHECK(cluster.AdmitsOn(2));
}

TEST_CASE("a gang that requires one rack reserves in the rack that clears soonest") {
  Reserving cluster(4);
  const std::vector<int> deadlines{100, 9000, 400, 500};
  for (int node = 0; node < 4; ++node)
    cluster.world.Put(WithDeadline(JobPod(Cat("job-", node), 4), deadlines[node]).On(Cat("n-", node)));
  cluster.PutGang("big", 2,
                  CreatedAt(JobPod("", 8), 0).Annotations({{"muster.sched/required-topology", kRackKey}}));
  cluster.world.Run(62s);
  for (int node = 0; node < 4; ++node) CHECK(cluster.AdmitsOn(node) == (node < 2));
}

TEST_CASE_METHOD(Reserving, "a gang that no empty cluster would hold reserves nothing") {
  int size = 3;
  SECTION("too few nodes") {}
  SECTION("a node's own pod is in the way") {
    world.Put(
        GpuPod("daemon", 0, 1)
            .On("n-0")
            .Json(
                R"({"metadata":{"ownerReferences":[{"apiVersion":"apps/v1","kind":"DaemonSet","name":"d","uid":"d","controller":true}]}})"));
    size = 2;
  }
  PutGang("big", size, CreatedAt(JobPod("", 8), 0));
  world.Run(62s);
  CHECK_THAT(world.Pod("big-0").message,
             HasSubstring("It would not fit even on an empty cluster, so no room is reserved for it."));
  CHECK(Admits(JobPod("", 8)));
}

TEST_CASE_METHOD(Reserving,
                 "a reservation behind a service expires after ten minutes, and rests ever longer") {
  ReserveBehind(GpuPod("service", 0, 8));
  world.Run(9min);
  CHECK_FALSE(Admits(JobPod("", 1)));
  world.Run(1min);
  CHECK(Admits(JobPod("", 1)));
  CHECK_THAT(world.Pod("big-0").message, HasSubstring("Its reservation expired"));
  int minutes_held = 0;
  for (int minute = 0; minute < 600; ++minute) {
    world.Run(1min);
    minutes_held += static_cast<int>(metrics::Read("muster_reservations"));
  }
  CHECK(minutes_held > 0);
  CHECK(minutes_held <= 60);
}

TEST_CASE_METHOD(Reserving,
                 "a reservation behind a long job stays, and lends its room while the end seems far off") {
  ReserveBehind(JobPod("blocker", 8));
  world.Run(15min);
  CHECK_FALSE(Admits(JobPod("", 1)));
  world.Run(10h);
  CHECK(Admits(JobPod("", 1)));
  CHECK_FALSE(Admits(GpuPod("", 0, 1)));
  CHECK_THAT(world.Pod("big-0").message, HasSubstring("Room is reserved for it"));
}

TEST_CASE("reservations beyond the first are capped, and the first in the queue is never") {
  Reserving cluster(8, ", maxReservedPercent: 50");
  World& world = cluster.world;
  for (int node = 0; node < 8; ++node) world.Put(JobPod(Cat("job-", node), 8, 9).On(Cat("n-", node)));
  const auto reserves = [&](const std::string& gang) {
    return world.Pod(gang + "-0").message.find("is reserved") != std::string::npos;
  };
  for (int i = 0; i < 3; ++i) cluster.PutGang(Cat("g", i), 2, CreatedAt(JobPod("", 8), i));
  world.Run(65s);
  CHECK(std::vector{reserves("g0"), reserves("g1"), reserves("g2")} == std::vector{true, true, false});
  CHECK_THAT(world.Pod("g2-0").message,
             HasSubstring("Gangs ahead of it have reserved as much of the cluster as is allowed."));
  cluster.PutGang("huge", 7, CreatedAt(JobPod("", 8, 1), 65));
  world.Run(65s);
  CHECK(reserves("huge"));
  CHECK(metrics::Read("muster_reserved_pods") == 7);
  CHECK_FALSE(reserves("g0"));
  for (int i = 0; i < 7; ++i) world.DeletePod(Cat("huge-", i));
  world.DeletePod("g0-0");
  world.Run(5s);
  CHECK(std::vector{reserves("g1"), reserves("g2")} == std::vector{true, true});
}

TEST_CASE_METHOD(Reserving, "a restart does not give reserved room away") {
  ReserveBehind(JobPod("blocker", 8));
  world.Put(CreatedAt(JobPod("small", 1), 60));
  world.Run();
  world.Restart();
  world.Run();
  CHECK(world.Bound("small") == 0);
  world.DeletePod("blocker");
  world.Run();
  CHECK(world.Bound("big") == 2);
}

TEST_CASE("reserved room is not lent to a lower pod that could not be evicted") {
  SchedulerConfig config = ProfileWith(ReservingWith("reserveAfter: 1m")).value();
  config.forbid_pod_deletion = GENERATE(false, true);
  const bool budgets_readable = GENERATE(false, true);
  CAPTURE(config.forbid_pod_deletion, budgets_readable);
  World world(config);
  world.server().SetServed(kDisruptionBudgets, budgets_readable);
  world.PutNodes(2, {{"nvidia.com/gpu", "8"}});
  world.Put(JobPod("blocker", 8, 5).On("n-1"));
  world.PutMany(2, "big", JobPod("", 8, 5).Gang("big", 2));
  world.Run(62s);
  world.Put(JobPod("lower", 1, 4));
  world.Run();
  CHECK(world.Bound("lower") == (budgets_readable && !config.forbid_pod_deletion ? 1 : 0));
}

TEST_CASE("bad reservation args are refused") {
  const auto error = [](const std::string& args) {
    return std::string(ProfileWith(ReservingWith(args)).status().message());
  };
  CHECK_THAT(error("reserveAfter: -1s"), HasSubstring("reserveAfter: expected a time up to a year"));
  CHECK_THAT(error("reserveTimeout: 0s"),
             HasSubstring("reserveTimeout: expected a time from a second to a year"));
  CHECK_THAT(error("maxReservedPercent: 101"), HasSubstring("maxReservedPercent"));
}

}  // namespace muster::test
