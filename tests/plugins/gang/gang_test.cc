#include "base/text.h"
#include "proto/pod_group.pb.h"
#include "tests/support/catch.h"
#include "tests/support/world.h"

namespace muster::test {
namespace {

Builder GpuPod(std::string_view gpus = "8") { return MakePod("", {{"nvidia.com/gpu", gpus}}); }

void PutGpuNodes(World& world, int count) { world.PutNodes(count, {{"cpu", "64"}, {"nvidia.com/gpu", "8"}}); }

Builder GroupWith(const std::string& policy) {
  return Builder(kPodGroups, "default", "train").Spec(Cat(R"({"schedulingPolicy":)", policy, "}"));
}

Builder GroupMember() { return GpuPod().Spec(R"({"schedulingGroup":{"podGroupName":"train"}})"); }

std::string GroupCondition(World& world) {
  std::string text;
  for (const auto& condition :
       world.server().store().Get<k8s::PodGroup>(kPodGroups, "default", "train")->status().conditions()) {
    text += Cat(condition.type(), " ", condition.status(), " ", condition.reason());
  }
  return text;
}

Builder OwnedBy(const std::string& job) {
  return GpuPod().Json(Cat(R"({"metadata":{"ownerReferences":[{"kind":"Job","controller":true,"name":")", job,
                           R"(","uid":"uid-)", job, "\"}]}}"));
}

}  // namespace

TEST_CASE("a gang binds whole or not at all, and says what it waits for") {
  struct Row {
    std::string name;
    int nodes, members, min_count, bound;
    std::string reason, message;
  };
  const Row row = GENERATE(
      values<Row>({{"fits", 4, 4, 4, 4},
                   {"one node short", 3, 4, 4, 0, "Unschedulable",
                    "gang default/g: 3 of 4 fit: short of 8 nvidia.com/gpu. 0/3 nodes are available: 3 "
                    "Insufficient nvidia.com/gpu."},
                   {"short only of its minimum", 1, 6, 3, 0, "Unschedulable",
                    "gang default/g: 1 of 3 fit: short of 16 nvidia.com/gpu. 0/1 nodes are available: 1 "
                    "Insufficient nvidia.com/gpu."},
                   {"no nodes", 0, 2, 2, 0, "Unschedulable",
                    "gang default/g: 0 of 2 fit. no nodes available to schedule pods"},
                   {"incomplete", 4, 3, 4, 0, "WaitingForGang", "gang default/g: 3 of 4 members exist"},
                   {"beyond the minimum", 3, 5, 2, 3, "Unschedulable",
                    "0/3 nodes are available: 3 Insufficient nvidia.com/gpu."}}));
  CAPTURE(row.name);
  World world;
  PutGpuNodes(world, row.nodes);
  world.PutMany(row.members, "g", GpuPod().Gang("g", row.min_count));
  world.Run();
  CHECK(world.Bound() == row.bound);
  for (int i = 0; i < row.members; ++i) {
    const Seen pod = world.Pod(Cat("g-", i));
    if (!pod.node.empty()) continue;
    CHECK(pod.reason == row.reason);
    CHECK(pod.message == row.message);
  }

  PutGpuNodes(world, 6);
  for (int i = row.members; i < row.min_count; ++i)
    world.Put(GpuPod().Named(Cat("g-", i)).Gang("g", row.min_count));
  world.Run();
  CHECK(world.Bound() == std::max(row.members, row.min_count));
}

TEST_CASE("a shortage names what the nodes that could hold the member lack") {
  World world;
  world.Put(MakeNode("cpu-only", {{"cpu", "64"}}));
  world.Put(MakeNode("gpu", {{"cpu", "3"}, {"nvidia.com/gpu", "8"}}));
  world.PutMany(2, "g", MakePod("", {{"cpu", "2500m"}, {"nvidia.com/gpu", "1"}}).Gang("g", 2));
  world.Run();
  CHECK_THAT(world.Pod("g-0").message, HasSubstring("1 of 2 fit: short of 2500m cpu. "));
}

TEST_CASE("a waiting gang holds nothing") {
  const int members = GENERATE(2, 3);
  World world;
  PutGpuNodes(world, 2);
  world.PutMany(members, "g", GpuPod().Gang("g", 3).Priority(9));
  world.Run();
  world.PutMany(2, "lone", GpuPod());
  world.Run(0s);
  CHECK(world.Bound("lone") == 2);
}

TEST_CASE("gangs of one name in two namespaces are two gangs") {
  World world;
  PutGpuNodes(world, 2);
  world.Put(GpuPod().Named("a").Gang("g", 2));
  world.Put(GpuPod().Named("b").Gang("g", 2).Namespace("other"));
  world.Run();
  CHECK(world.Bound() == 0);
  CHECK(world.Pod("b", "other").message == "gang other/g: 1 of 2 members exist");
}

TEST_CASE("gated and terminating members are no part of the quorum") {
  World world;
  PutGpuNodes(world, 4);
  world.PutMany(2, "g", GpuPod().Gang("g", 3));
  world.Put(GpuPod().Named("leaving").Gang("g", 3).On("n-0").Terminating());
  world.Put(GpuPod().Named("gated").Gang("g", 3).Gated());
  world.Run();
  CHECK(world.Bound("g-") == 0);
  CHECK(world.Pod("g-0").message == "gang default/g: 3 of 3 members exist, but 1 is gated");
  CHECK(world.Pod("gated").reason.empty());

  SECTION("until the gate is lifted") { world.Put(GpuPod().Named("gated").Gang("g", 3)); }
  SECTION("and do not hold up the others") { world.Put(GpuPod().Named("g-2").Gang("g", 3)); }
  world.Run(0s);
  CHECK(world.Bound("g") == 3);
}

TEST_CASE("bound members count toward the minimum, also after a restart, and the rest goes whole") {
  World world;
  PutGpuNodes(world, 3);
  world.Put(GpuPod().Named("g-a").Gang("g", 4).On("n-0"));
  world.Put(GpuPod().Named("g-b").Gang("g", 4).On("n-1"));
  world.PutMany(2, "g", GpuPod().Gang("g", 4));
  world.Run();
  CHECK(world.Bound() == 2);
  CHECK_THAT(world.Pod("g-0").message, HasSubstring("3 of 4 fit"));
  world.Restart();
  PutGpuNodes(world, 4);
  world.Run();
  CHECK(world.Bound() == 4);
}

TEST_CASE("the members of one commit carry its id and time") {
  World world;
  PutGpuNodes(world, 2);
  world.PutMany(2, "g", GpuPod().Gang("g", 2));
  world.Run();
  CHECK(world.Pod("g-0").annotations.at("muster.sched/commit") ==
        world.Pod("g-1").annotations.at("muster.sched/commit"));
  CHECK(world.Pod("g-0").annotations.at("muster.sched/bound-at") == "2026-01-01T00:00:00Z");
}

TEST_CASE("with the annotation alone, the pods of one controller are the gang") {
  World world;
  PutGpuNodes(world, 4);
  world.PutMany(2, "a", OwnedBy("job-a").Annotations({{"muster.sched/min-count", "2"}}));
  world.PutMany(1, "b", OwnedBy("job-b").Annotations({{"muster.sched/min-count", " 2\n"}}));
  world.Run();
  CHECK(world.Bound("a") == 2);
  CHECK(world.Pod("b-0").message == "gang default/job-b: 1 of 2 members exist");
}

TEST_CASE("a malformed gang waits, says what is wrong, and harms no other") {
  World world;
  PutGpuNodes(world, 4);
  const auto sized = [](const std::string& size) {
    return GpuPod().Labels({{"muster.sched/gang", "bad"}}).Annotations({{"muster.sched/min-count", size}});
  };
  std::string wanted;
  SECTION("size") {
    const std::string size = GENERATE("", "0", "-1", "two", "2.0", "1e3", "1000001", "99999999999999999999");
    world.Put(sized(size).Named("p"));
    wanted = Cat("annotation muster.sched/min-count of pod p is \"", size,
                 "\"; want a whole number from 1 to 1000000");
  }
  SECTION("no size") {
    world.Put(GpuPod().Named("p").Labels({{"muster.sched/gang", "bad"}}));
    wanted = "pod p lacks annotation muster.sched/min-count";
  }
  SECTION("size as a label") {
    world.Put(OwnedBy("job").Named("p").Labels({{"muster.sched/min-count", "2"}}));
    wanted = "it has a label of that name instead";
  }
  SECTION("name as an annotation") {
    world.Put(
        GpuPod().Named("p").Annotations({{"muster.sched/gang", "bad"}, {"muster.sched/min-count", "1"}}));
    wanted = "muster.sched/gang is an annotation; want it as a label";
  }
  SECTION("no name and no controller") {
    world.Put(GpuPod().Named("p").Annotations({{"muster.sched/min-count", "2"}}));
    wanted = "needs label muster.sched/gang";
  }
  SECTION("two sizes") {
    world.Put(sized("2").Named("p"));
    world.Put(sized("1").Named("q"));
    wanted = "members disagree on annotation muster.sched/min-count: pod p says 2 and pod q says 1";
  }

  world.PutMany(2, "good", GpuPod().Gang("good", 2));
  world.Run();
  CHECK(world.Pod("p").reason == "SchedulerError");
  CHECK_THAT(world.Pod("p").message, HasSubstring(wanted));
  CHECK(world.Bound() == 2);
}

TEST_CASE("members that name different profiles are refused") {
  SchedulerConfig config = ProfileWith("").value();
  config.profiles.push_back(config.profiles[0]);
  config.profiles[1].scheduler_name = "packer";
  World world(config);
  PutGpuNodes(world, 2);
  world.Put(GpuPod().Named("a").Gang("g", 2));
  world.Put(GpuPod().Named("b").Gang("g", 2).Spec(R"({"schedulerName":"packer"})"));
  world.Run();
  CHECK(world.Bound() == 0);
  CHECK(world.Pod("b").message ==
        R"(gang default/g: its members name different schedulers, "muster" and "packer")");
}

TEST_CASE("a mixed gang is placed largest first, or smallest first if only that reaches the minimum") {
  World world;
  world.Put(MakeNode("big", {{"cpu", "8"}}));
  world.Put(MakeNode("small", {{"cpu", "1"}}));
  const int small_members = GENERATE(1, 3);
  const int min_count = small_members == 1 ? 2 : 3;
  world.PutMany(small_members, "a-small", MakePod("", {{"cpu", "1"}}).Gang("g", min_count));
  world.Put(MakePod("b-large", {{"cpu", "8"}}).Gang("g", min_count));
  world.Run();
  CHECK(world.Bound() == min_count);
}

TEST_CASE("a gang that is being created writes no status") {
  World world;
  PutGpuNodes(world, 5);
  for (int i = 0; i < 40; ++i) {
    world.Put(GpuPod("1").Named(Cat("g-", i)).Gang("g", 40));
    world.Run(100ms);
  }
  CHECK(world.Bound() == 40);
  CHECK(world.Requests("status") == 0);
}

TEST_CASE("a PodGroup's gang waits for the object and for room, and its condition follows") {
  World world;
  PutGpuNodes(world, 1);
  world.PutMany(2, "p", GroupMember());
  world.Run();
  CHECK(world.Pod("p-0").reason == "WaitingForGang");
  CHECK(world.Pod("p-0").message == R"(gang default/train: PodGroup "train" does not exist)");

  world.Put(GroupWith(R"({"gang":{"minCount":2}})"));
  world.Run();
  CHECK(world.Bound() == 0);
  CHECK(world.Pod("p-1").reason == "Unschedulable");
  CHECK(GroupCondition(world) == "PodGroupInitiallyScheduled False Unschedulable");

  PutGpuNodes(world, 2);
  world.Run();
  CHECK(world.Bound() == 2);
  CHECK(GroupCondition(world) == "PodGroupInitiallyScheduled True Scheduled");

  world.DeleteNode("n-1");
  world.DeletePod("p-0");
  world.DeletePod("p-1");
  world.PutMany(2, "p", GroupMember());
  world.Run();
  CHECK(world.Bound() == 0);
  CHECK(GroupCondition(world) == "PodGroupInitiallyScheduled True Scheduled");
}

TEST_CASE("a PodGroup's policy decides how many must fit") {
  World world;
  PutGpuNodes(world, 2);
  world.PutMany(3, "p", GroupMember());
  SECTION("basic") { world.Put(GroupWith(R"({"basic":{}})")); }
  SECTION("a minimum that is lowered") {
    world.Put(GroupWith(R"({"gang":{"minCount":3}})"));
    world.Run();
    REQUIRE(world.Bound() == 0);
    world.Put(GroupWith(R"({"gang":{"minCount":2}})"));
  }
  world.Run();
  CHECK(world.Bound() == 2);
  CHECK(GroupCondition(world) == "PodGroupInitiallyScheduled True Scheduled");
}

}  // namespace muster::test
