#include "base/metrics.h"
#include "proto/kinds/kinds.h"
#include "proto/pod.pb.h"
#include "tests/plugins/gang/jobs.h"

namespace muster::test {
namespace {

// Of gang g of three; without an owner if that is empty.
Builder OfRun(const std::string& name, const std::string& owner) {
  return (owner.empty() ? Gpus(name) : Owned(Gpus(name), "Job", owner)).Gang("g", 3);
}

void StartRun(World& world, const Builder& member) {
  PutHosts(world, 3);
  world.PutMany(3, "g", member);
  world.Run();
  REQUIRE(world.Bound("g-") == 3);
}

double Outcomes(std::string_view outcome) {
  return metrics::Read("muster_short_gang_outcomes_total", {{"outcome", outcome}});
}

}  // namespace

TEST_CASE("a replacement binds after its peers have succeeded, within one run only") {
  struct Row {
    std::string first_owner, next_owner;
    int bound;
  };
  const Row row =
      GENERATE(values<Row>({{"a", "a", 1}, {"", "", 1}, {"a", "b", 0}, {"", "a", 0}, {"a", "", 0}}));
  const bool restart = GENERATE(false, true);
  CAPTURE(row.first_owner, row.next_owner, restart);
  World world;
  StartRun(world, OfRun("", row.first_owner));
  Succeed(world, "g-0");
  Succeed(world, "g-1");
  world.DeletePod("g-2");
  world.Run();
  if (restart) world.Restart();
  world.Put(OfRun("next", row.next_owner));
  world.Run();
  CHECK(world.Bound("next") == row.bound);
}

TEST_CASE("a finished run of pods without an owner fills no quorum for the next") {
  World world;
  StartRun(world, OfRun("", ""));
  for (int i = 0; i < 3; ++i) Succeed(world, Cat("g-", i));
  world.PutMany(2, "next", OfRun("", ""));
  world.Run();
  CHECK(world.Pod("next-0").message == "gang default/g: 2 of 3 members exist");
}

TEST_CASE("a JobSet is one run across its Jobs, until it restarts") {
  const std::string attempt = GENERATE("0", "1");
  const auto member = [](const std::string& name, const std::string& job,
                         const std::string& of_attempt) -> Builder {
    return OfRun(name, job).Labels(
        {{"jobset.sigs.k8s.io/jobset-uid", "j"}, {"jobset.sigs.k8s.io/restart-attempt", of_attempt}});
  };
  World world;
  PutHosts(world, 1);
  world.PutMany(2, "done", member("", "first", "0").Status(R"({"phase":"Succeeded"})"));
  world.Put(member("next", "second", attempt));
  world.Run();
  CHECK(world.Bound("next") == (attempt == "0" ? 1 : 0));
}

TEST_CASE("a group that is made anew under its name starts a new run") {
  const bool anew = GENERATE(false, true);
  const Builder group = Builder(kCoschedulingGroups, "default", "c").Spec(R"({"minMember":3})");
  const Builder member = Owned(Gpus("next"), "Job", "a").Labels({{"scheduling.x-k8s.io/pod-group", "c"}});
  World world;
  world.Put(group);
  StartRun(world, member);
  for (int i = 0; i < 3; ++i) Succeed(world, Cat("g-", i));
  if (anew) world.server().store().Delete(kCoschedulingGroups, "default", "c");
  world.Put(group);
  world.Put(member);
  world.Run();
  CHECK(world.Bound("next") == (anew ? 0 : 1));
}

TEST_CASE("a pod that was told to stop has not succeeded") {
  World world;
  PutHosts(world, 1);
  world.Put(OfRun("deleted", "a").Terminating().Status(R"({"phase":"Succeeded"})"));
  world.Put(
      OfRun("shut-down", "a")
          .Status(R"({"phase":"Succeeded","conditions":[{"type":"DisruptionTarget","status":"True"}]})"));
  world.Put(OfRun("failed", "a").Status(R"({"phase":"Failed"})"));
  world.Put(OfRun("next", "a"));
  world.Run();
  CHECK(world.Pod("next").message == "gang default/g: 1 of 3 members exist");
}

TEST_CASE("lost members are replaced all or nothing, also in a serving group") {
  const bool serving = GENERATE(false, true);
  const bool restart = GENERATE(false, true);
  Builder member = InKueueGroup(Gpus(""), 3)
                       .Annotations({{"kueue.x-k8s.io/pod-group-serving", serving ? "true" : "false"}});
  World world;
  StartRun(world, member);
  if (restart) world.Restart();
  world.Run();
  world.DeleteNode(world.Pod("g-0").node);
  world.DeletePod("g-0");
  world.DeletePod("g-1");
  world.PutMany(2, "next", member);
  world.Run();
  CHECK(world.Bound("next") == 0);
  PutHosts(world, 3);
  world.Run();
  CHECK(world.Bound("next") == 2);
}

TEST_CASE("a gang that stays short is reported by event and metric, and nothing is deleted") {
  World world;
  const double completed = Outcomes("completed");
  StartRun(world, OfRun("", "a"));
  CHECK(metrics::Read("muster_short_gangs") == 0);
  world.DeletePod("g-2");
  world.Run(20s);
  CHECK(metrics::Read("muster_short_gangs") == 1);
  CHECK(world.Events("g-0").size() == 1);
  world.Run(24h);
  REQUIRE(world.Events("g-0").size() == 2);
  CHECK(world.Events("g-0")[1] ==
        "GangBelowMinimum: gang default/g has been below its minimum for 30s: 2 of 3 members have a node");

  world.Put(OfRun("g-2", "a"));
  world.Run();
  CHECK(world.Bound() == 3);
  CHECK(metrics::Read("muster_short_gangs") == 0);
  CHECK(Outcomes("completed") == completed + 1);
}

TEST_CASE("a short gang is released after the timeout, with DisruptionTarget") {
  World world(GangArgsOf("releaseTimeout: 10m"));
  const double released = Outcomes("released");
  world.server().DeletePodsGracefully();
  StartRun(world, OfRun("", "a"));
  LoseWithNode(world, "g-2", OfRun("next", "a"));
  world.Run(9min);
  const auto stored = [&] { return world.server().store().Get<k8s::Pod>(kPods, "default", "g-0"); };
  CHECK(!stored()->metadata().has_deletion_timestamp());
  world.Run(2min);
  CHECK(stored()->metadata().has_deletion_timestamp());
  CHECK(std::ranges::count(stored()->status().conditions(), "DisruptionTarget", &k8s::PodCondition::type) ==
        1);
  CHECK_THAT(world.Events("g-1").back(),
             HasSubstring("GangReleased: gang default/g has been below its minimum for 10m"));
  CHECK(Outcomes("released") == released + 1);
  CHECK(metrics::Read("muster_short_gangs") == 0);
}

TEST_CASE("a gang does not count on a member that is being deleted") {
  World world(GangArgsOf("releaseTimeout: 10m"));
  StartRun(world, OfRun("", "a"));
  LoseWithNode(world, "g-1", OfRun("new-0", "a"));
  LoseWithNode(world, "g-2", OfRun("new-1", "a"));
  world.Inject(
      [](const ApiRequest& request) { return sim::Fault{.delay = request.verb == Verb::kDelete ? 1h : 0h}; });
  world.Run(11min);
  PutHosts(world, 3);
  world.Run();
  CHECK(world.Bound("new") == 0);
}

TEST_CASE("a release that a crash cuts short is finished at once by the next leader") {
  World world(GangArgsOf("releaseTimeout: 10m"));
  StartRun(world, OfRun("", "a"));
  LoseWithNode(world, "g-2", OfRun("next", "a"));
  world.Inject([](const ApiRequest& request) {
    return sim::Fault{.delay = request.verb == Verb::kDelete && request.name == "g-1" ? 1h : 0h};
  });
  world.Run(11min);
  REQUIRE(world.Bound() == 1);
  world.Inject(nullptr);
  world.Restart();
  world.Run(5s);
  CHECK(world.Bound() == 0);
}

TEST_CASE("a release spares pods without an owner, and those that another scheduler bound") {
  World world(GangArgsOf("releaseTimeout: 1m"));
  PutHosts(world, 4);
  world.Put(Owned(Gpus("foreign"), "Job", "a").Gang("g", 4).On("n-0"));
  world.Put(Gpus("ownerless").Gang("g", 4));
  world.PutMany(2, "owned", Owned(Gpus(""), "Job", "a").Gang("g", 4));
  world.Run();
  LoseWithNode(world, "owned-0", Owned(Gpus("next"), "Job", "a").Gang("g", 4));
  world.Run(1h);
  CHECK(Exists(world, "foreign"));
  CHECK(Exists(world, "ownerless"));
  CHECK(!Exists(world, "owned-1"));
}

TEST_CASE("a gang is not released for members that finished, or that came back in time") {
  World world(GangArgsOf("releaseTimeout: 1m"));
  StartRun(world, OfRun("", "a"));
  Succeed(world, "g-0");
  world.Run(10min);
  world.DeletePod("g-0");
  world.Run(10min);
  for (int i = 0; i < 3; ++i) {
    world.DeletePod("g-1");
    world.Run(50s);
    world.Put(OfRun("g-1", "a"));
    world.Run();
  }
  CHECK(world.Bound() == 2);
}

TEST_CASE("a staged gang is short only once its hold has ended, and a serving group is never released") {
  const bool serving = GENERATE(false, true);
  World world(GangArgsOf("releaseTimeout: 1m, holdTimeout: 5m"));
  PutHosts(world, 3);
  PutStatefulSet(world, "OrderedReady");
  world.Put(InKueueGroup(StatefulPod(0), 3)
                .Annotations({{"kueue.x-k8s.io/pod-group-serving", serving ? "true" : "false"}}));
  world.Run(290s);
  CHECK(metrics::Read("muster_short_gangs") == 0);
  world.Run(1min);
  CHECK(metrics::Read("muster_short_gangs") == 1);
  CHECK_THAT(world.Events("s-0").back(), HasSubstring("1 of 3 members have a node"));
  world.Run(1h);
  // No pod lacks room yet, so deleting one could not help.
  REQUIRE(Exists(world, "s-0"));
  world.PutMany(2, "lone", Gpus(""));
  world.Run();
  world.Put(InKueueGroup(StatefulPod(1), 3)
                .Annotations({{"kueue.x-k8s.io/pod-group-serving", serving ? "true" : "false"}}));
  world.Run();
  CHECK(Exists(world, "s-0") == serving);
}

}  // namespace muster::test
