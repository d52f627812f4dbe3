// Links that Volcano's controller and KAI's pod-grouper add after a pod exists.
#include <absl/time/time.h>

#include "tests/plugins/gang/groups/group_fixtures.h"
#include "tests/plugins/gang/jobs.h"

namespace muster::test {
namespace {

struct Linker {
  std::string scheduler;
  std::string args;
  const ResourceType* type;
  std::string link;
};

std::vector<Linker> Linkers() {
  return {{"volcano", "", &kVolcanoGroups, "scheduling.k8s.io/group-name"},
          {"muster", "admitVolcanoGroups: true", &kVolcanoGroups, "scheduling.k8s.io/group-name"},
          {"kai-scheduler", "", &kKaiGroups, "pod-group-name"}};
}

// Two hosts under a profile with the linker's scheduler name.
struct LinkedWorld : World {
  explicit LinkedWorld(Linker used) : World(ConfigOf(used)), linker(std::move(used)) { PutHosts(*this, 2); }

  static SchedulerConfig ConfigOf(const Linker& linker) {
    SchedulerConfig config = *ProfileWith(GangArgsOf(linker.args));
    config.profiles[0].scheduler_name = linker.scheduler;
    return config;
  }
  Builder Created(Builder pod, absl::Duration ago = {}) {
    const std::string time =
        absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", loop().WallNow() - ago, absl::UTCTimeZone());
    return pod.Json(Cat(R"({"metadata":{"creationTimestamp":")", time, R"("},"spec":{"schedulerName":")",
                        linker.scheduler, "\"}}"));
  }
  Builder Member() { return Created(Owned(Gpus("p"), "ReplicaSet", "web")); }
  void Link(const std::string& pod) {
    PatchPod(pod, Cat(R"({"metadata":{"annotations":{")", linker.link, R"(":"train"}}})"));
  }

  Linker linker;
};

}  // namespace

TEST_CASE("pods that a controller links late, one by one, start whole") {
  LinkedWorld world(GENERATE(from_range(Linkers())));
  CAPTURE(world.linker.scheduler);
  world.PutMany(3, "p", world.Member());
  world.Run(3s);
  CHECK_THAT(world.Pod("p-0").message, HasSubstring(Cat("to add annotation ", world.linker.link)));
  world.Put(CustomGroup(*world.linker.type, R"({"minMember":3})"));
  for (int i = 0; i < 3; ++i) {
    world.Link(Cat("p-", i));
    world.Run(4s);
  }
  world.Run(2min);
  CHECK(world.Bound() == 0);
  PutHosts(world, 3);
  world.Run(20s);
  CHECK(world.Bound() == 3);
}

TEST_CASE("pods that get no link are bound after a few seconds") {
  LinkedWorld world(GENERATE(from_range(Linkers())));
  world.PutMany(2, "p", GENERATE(false, true) ? world.Member().Gang("g", 2) : world.Member());
  world.Run(4s);
  CHECK(world.Bound() == 0);
  world.Run(2s);
  CHECK(world.Bound() == 2);

  world.Put(world.Member().Named("late"));
  world.Run(10s);
  world.DeletePod("p-0");
  world.Run(1s);
  CHECK(world.Bound("late") == 1);
}

TEST_CASE("the links of other pods prolong the wait to a minute at most") {
  LinkedWorld world(Linkers()[0]);
  world.Put(world.Member().Named("unlinked"));
  for (int i = 0; i < 31; ++i) {
    if (i < 30) CHECK(world.Bound("unlinked") == 0);
    world.Put(world.Member().Named(Cat("p-", i)));
    world.Run(1s);
    world.Link(Cat("p-", i));
    world.Run(1s);
  }
  CHECK(world.Bound("unlinked") == 1);
}

TEST_CASE("a pod does not wait for a link that will not come") {
  const auto binds_at_once = [](LinkedWorld& world, const Builder& pod) {
    world.Put(pod);
    world.Run(1s);
    return world.Bound() == 1;
  };
  SECTION("under another profile") {
    LinkedWorld world({.scheduler = "muster"});
    CHECK(binds_at_once(world, world.Member()));
  }
  SECTION("with no controller, under another name than Volcano's") {
    LinkedWorld world(Linkers()[1]);
    CHECK(binds_at_once(world, world.Created(Gpus("p"))));
  }
  SECTION("long after its creation") {
    LinkedWorld world(Linkers()[0]);
    CHECK(binds_at_once(world, world.Created(Gpus("p"), absl::Minutes(2))));
  }
  SECTION("without the CRD") {
    LinkedWorld world(Linkers()[2]);
    world.server().SetServed(kKaiGroups, false);
    world.Run();
    CHECK(binds_at_once(world, world.Member()));
  }
  SECTION("if it tells the pod-grouper to skip it") {
    LinkedWorld world(Linkers()[2]);
    CHECK(binds_at_once(world, world.Member().Annotations({{"kai.scheduler/skip-podgrouper", "true"}})));
  }
}

}  // namespace muster::test
