#include "tests/plugins/gang/groups/group_fixtures.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

constexpr const char* kAdmitting = "pluginConfig: [{name: GangScheduling, args: {admitVolcanoGroups: true}}]";

Builder Volcano(const std::string& spec) { return CustomGroup(kVolcanoGroups, spec); }

Builder WithRole(const std::string& role) {
  return InVolcanoGroup().Annotations({{"volcano.sh/task-spec", role}});
}

Builder InKaiGroup(const std::string& subgroup) {
  return Worker()
      .Annotations({{"pod-group-name", "train"}})
      .Labels({{"kai.scheduler/subgroup-name", subgroup}});
}

std::string Phase(const std::string& phase) { return Cat(R"("phase":")", phase, "\""); }

}  // namespace

TEST_CASE("each of Volcano's roles needs its own minimum") {
  GroupWorld world(3);
  world.Put(Volcano(R"({"minMember":3,"minTaskMember":{"ps":1,"worker":2}})"));
  world.PutMany(4, "a-worker", WithRole("worker"));
  world.Run();
  CHECK(world.Pod("a-worker-0").message == R"(gang default/train: role "ps": 0 of 1 members exist)");
  world.Put(InVolcanoGroup().Named("z-ps").Labels({{"volcano.sh/task-spec", "ps"}}));
  world.Run();
  CHECK(world.Bound("z-ps") == 1);
  CHECK(world.Bound("a-worker") == 2);
}

TEST_CASE("Volcano's roles do not count where minMember is below their sum, and minMember may be 0") {
  GroupWorld world(1);
  world.Put(Volcano(Cat(R"({"minTaskMember":{"ps":1,"worker":2},"minMember":)", GENERATE(0, 1), "}")));
  world.PutMany(2, "worker", WithRole("worker"));
  world.Run();
  CHECK(world.Bound() == 1);
}

TEST_CASE("Volcano's subgroups bind whole, and at least minSubGroups of them") {
  const std::string roles = GENERATE("", R"("minTaskMember":{"worker":2},)");
  GroupWorld world(3);
  world.Put(Volcano(
      Cat("{", roles, R"("minMember":2,"subGroupPolicy":[{"name":"tp","subGroupSize":2,"minSubGroups":2,
      "labelSelector":{"matchLabels":{"app":"llm"}},"matchLabelKeys":["part"]}]})")));
  const auto put_part = [&](const std::string& part) {
    world.PutMany(2, part, WithRole("worker").Labels({{"app", "llm"}, {"part", part}}));
    world.Run(20s);
  };
  put_part("a");
  CHECK(world.Pod("a-0").message ==
        R"(gang default/train: subGroupPolicy "tp": 1 of 2 groups have enough members)");
  put_part("b");
  put_part("c");
  CHECK(world.Bound() == 0);
  world.GrowTo(5);
  world.Run(20s);
  CHECK(world.Bound() == 4);
  for (const char* part : {"a", "b", "c"}) CHECK(world.Bound(part) % 2 == 0);
}

TEST_CASE("Volcano's networkTopology becomes a request for closeness") {
  using enum Closeness::Kind;
  struct Row {
    std::string topology;
    Closeness::Kind kind;
    std::string key;
    int64_t tier;
  };
  const Row row =
      GENERATE(values<Row>({{R"({"highestTierAllowed":2})", kRequired, "", 2},
                            {R"({"mode":"soft","highestTierAllowed":2})", kPreferred, "", 2},
                            {R"({"mode":"hard","highestTierName":"rack"})", kRequired, "rack", -1},
                            {R"({"highestTierAllowed":0})", kRequired, "", 0},
                            {R"({"mode":"soft"})", kPreferred, "", 1}}));
  CAPTURE(row.topology);
  const std::vector<Closeness> wanted = {{.kind = row.kind, .key = Symbol(row.key), .tier = row.tier}};
  GroupWorld world(1);
  world.Put(Volcano(Cat(R"({"networkTopology":)", row.topology,
                        R"(,"subGroupPolicy":[{"name":"tp","matchLabelKeys":["part"],"networkTopology":)",
                        row.topology, "}]}")));
  world.Put(InVolcanoGroup().Named("p").On("n-0").Labels({{"part", "0"}}));
  world.Run();
  const Gang* gang = world.GangOf("p");
  REQUIRE(gang != nullptr);
  CHECK(gang->root.closeness == wanted);
  CHECK(gang->root.subgroups.at(0).subgroups.at(0).closeness == wanted);
}

TEST_CASE("a Volcano group's phase follows its gang, and others' conditions stay") {
  GroupWorld world(1);
  const Builder group =
      Volcano(R"({"minMember":2})").Status(R"({"phase":"Pending","conditions":[{"type":"Audited"}]})");
  const auto shows = [&](const std::string& phase, const std::string& reason) {
    world.Run(20s);
    CHECK_THAT(world.StatusOf(group), HasSubstring(Phase(phase)) &&
                                          HasSubstring(Cat(R"("reason":")", reason)) &&
                                          HasSubstring(R"([{"type":"Audited"},{)"));
  };
  world.Put(group);
  world.Put(InVolcanoGroup().Named("p-0"));
  shows("Inqueue", "NotEnoughTasks");
  world.Put(InVolcanoGroup().Named("p-1"));
  shows("Inqueue", "NotEnoughResources");
  world.GrowTo(2);
  shows("Running", "Scheduled");
  CHECK_THAT(world.StatusOf(group), !HasSubstring("Unschedulable"));

  world.DeleteNode(world.Pod("p-1").node);
  world.DeletePod("p-1");
  world.Put(InVolcanoGroup().Named("p-1"));
  shows("Unknown", "NotEnoughResources");
  world.GrowTo(2);
  shows("Running", "Scheduled");

  SECTION("all succeed") {
    world.PatchPod("p-0", R"({"status":{"phase":"Succeeded"}})");
    world.Run(20s);
    CHECK_THAT(world.StatusOf(group), HasSubstring(Phase("Running")));
    world.PatchPod("p-1", R"({"status":{"phase":"Succeeded"}})");
    if (GENERATE(false, true)) world.Restart();
    world.Run(20s);
    CHECK_THAT(world.StatusOf(group), HasSubstring(Phase("Completed")));
  }
  SECTION("all are deleted") {
    world.DeletePod("p-0");
    world.DeletePod("p-1");
    world.Run(20s);
    CHECK_THAT(world.StatusOf(group), HasSubstring(Phase("Inqueue")));
  }
}

TEST_CASE("a Volcano group with no pods is admitted only if the profile says so") {
  const bool admitting = GENERATE(false, true);
  const bool before_the_start = GENERATE(false, true);
  GroupWorld world(0, admitting ? kAdmitting : "");
  if (!before_the_start) world.Run();
  const Builder fresh = Volcano(R"({"minMember":2})");
  const Builder done = Volcano(R"({"minMember":2})").Named("done").Status(R"({"phase":"Completed"})");
  world.Put(fresh);
  world.Put(done);
  if (before_the_start) world.Restart();
  world.Run();
  CHECK(world.StatusOf(fresh) == (admitting ? R"({"phase":"Inqueue"})" : "{}"));
  CHECK(world.StatusOf(done) == R"({"phase":"Completed"})");
}

TEST_CASE("the members of a Volcano group with a priority class may differ in priority") {
  GroupWorld world(2);
  world.Put(Volcano(R"({"minMember":2,"priorityClassName":"high"})"));
  world.Put(InVolcanoGroup().Named("p"));
  world.Put(InVolcanoGroup().Named("q").Priority(7));
  world.Run();
  CHECK(world.Bound() == 2);
}

TEST_CASE("KAI's subgroups nest, each with its minimum and topology") {
  GroupWorld world(3);
  world.Put(CustomGroup(kKaiGroups, R"({"minMember":3,"subGroups":[
      {"name":"decode"},
      {"name":"leader","parent":"decode","minMember":1},{"name":"workers","parent":"decode","minMember":2}]})"));
  world.PutMany(4, "a-worker", InKaiGroup("workers"));
  world.Run();
  CHECK(world.Pod("a-worker-0").message == R"(gang default/train: subgroup "leader": 0 of 1 members exist)");
  world.Put(InKaiGroup("leader").Named("z-leader"));
  world.Run();
  CHECK(world.Bound("z-leader") == 1);
  CHECK(world.Bound("a-worker") == 2);

  world.Put(CustomGroup(kKaiGroups, R"({"subGroups":[{"name":"leader","parent":"decode"},
      {"name":"decode","topologyConstraint":{"preferredTopologyLevel":"rack"}},{"name":"workers","parent":"decode"}]})"));
  world.Run();
  const Group& decode = world.GangOf("z-leader")->root.subgroups.at(0);
  CHECK(decode.members.size() == 5);
  CHECK(decode.closeness ==
        std::vector<Closeness>{{.kind = Closeness::Kind::kPreferred, .key = Symbol("rack")}});
}

TEST_CASE("with minSubGroup, only so many of KAI's subgroups must fit") {
  GroupWorld world(3);
  world.Put(CustomGroup(
      kKaiGroups,
      R"({"minSubGroup":1,"subGroups":[{"name":"a","minMember":2},{"name":"b","minMember":2}]})"));
  world.PutMany(2, "a", InKaiGroup("a"));
  world.PutMany(2, "b", InKaiGroup("b"));
  world.Run();
  CHECK(world.Bound() == 2);
  CHECK(world.Bound("a") % 2 == 0);
}

TEST_CASE("a KAI group with a minMember of 0 places the pods that fit") {
  GroupWorld world(2);
  world.Put(CustomGroup(kKaiGroups, R"({"minMember":0})"));
  world.PutMany(3, "p", InKaiGroup(""));
  world.Run();
  CHECK(world.Bound() == 2);
}

TEST_CASE("a minSubGroup of 0 needs none of KAI's subgroups, and an absent one needs all") {
  const bool is_zero = GENERATE(false, true);
  GroupWorld world(3);
  world.Put(CustomGroup(kKaiGroups,
                        Cat("{", is_zero ? R"("minSubGroup":0,)" : "",
                            R"("subGroups":[{"name":"a","minMember":2},{"name":"b","minMember":2}]})")));
  world.PutMany(2, "a", InKaiGroup("a"));
  world.PutMany(2, "b", InKaiGroup("b"));
  world.Run();
  CHECK(world.Bound() == (is_zero ? 2 : 0));
}

TEST_CASE("names in minResources that only a quota knows ask nothing of the nodes") {
  const std::string name =
      GENERATE(as<std::string>{}, "storage", "requests.storage", "persistentvolumeclaims",
               "services.nodeports", "fast.storageclass.storage.k8s.io/requests.storage",
               "gpu.deviceclass.resource.k8s.io/devices", "count/secrets");
  GroupWorld world(1);
  world.Put(Volcano(Cat(R"({"minMember":1,"minResources":{")", name, R"(":"10"}})")));
  world.Put(InVolcanoGroup().Named("p"));
  world.Run();
  CHECK(world.Bound() == 1);
}

TEST_CASE("a malformed custom group is reported on its pods") {
  struct Row {
    const ResourceType* type;
    std::string spec, message;
  };
  const Row row = GENERATE(values<Row>({
      {&kCoschedulingGroups, R"({"minMember":0})",
       "spec.minMember is 0; want a whole number from 1 to 1000000"},
      {&kCoschedulingGroups, R"({"minMember":"four"})", R"(spec.minMember is "four"; want)"},
      {&kCoschedulingGroups, R"({"minResources":{"cpu":"lots"}})",
       R"(spec.minResources["cpu"] is "lots"; want)"},
      {&kVolcanoGroups, R"({"minMember":2.5})", R"(spec.minMember is "2.5"; want)"},
      {&kVolcanoGroups, R"({"minResources":{"memory":"-1Gi"}})", "want a quantity of 0 or more"},
      {&kVolcanoGroups, R"({"minTaskMember":{"ps":-1}})", R"(spec.minTaskMember["ps"] is -1)"},
      {&kVolcanoGroups, R"({"networkTopology":{"mode":"firm"}})", R"(mode is "firm"; want hard or soft)"},
      {&kVolcanoGroups, R"({"networkTopology":{"highestTierAllowed":1,"highestTierName":"x"}})",
       "wants one of"},
      {&kVolcanoGroups, R"({"subGroupPolicy":[{"name":"x","subGroupSize":0}]})",
       R"(["x"].subGroupSize is 0)"},
      {&kVolcanoGroups, R"({"subGroupPolicy":[{"minSubGroups":1}]})",
       "wants labelSelector or matchLabelKeys"},
      {&kVolcanoGroups,
       R"({"subGroupPolicy":[{"labelSelector":{"matchExpressions":[{"key":"a","operator":"Is"}]}}]})",
       "labelSelector is malformed"},
      {&kKaiGroups, R"({"minMember":-1})", "spec.minMember is -1"},
      {&kKaiGroups, R"({"subGroups":[{"name":"a"},{"name":"a"}]})", "wants a name of its own"},
      {&kKaiGroups, R"({"subGroups":[{"name":"a","parent":"b"}]})", R"(parent is "b", which is no subgroup)"},
      {&kKaiGroups, R"({"subGroups":[{"name":"a","parent":"b"},{"name":"b","parent":"a"}]})",
       "is in a cycle"},
      {&kKaiGroups, R"({"subGroups":[{"name":"b"}]})",
       R"(of pod p is "a", which is no subgroup of KAI PodGroup "train")"},
  }));
  CAPTURE(row.spec);
  GroupWorld world(1);
  world.Put(CustomGroup(*row.type, row.spec));
  for (const DialectCase& dialect : AllDialects()) {
    if (dialect.type == row.type)
      world.Put(dialect.Member().Named("p").Labels({{"kai.scheduler/subgroup-name", "a"}}));
  }
  world.Run();
  CHECK(world.Pod("p").reason == "SchedulerError");
  CHECK_THAT(world.Pod("p").message, HasSubstring(row.message));
}

}  // namespace muster::test
