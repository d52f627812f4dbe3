// What holds for each dialect that has a group object.
#include "tests/plugins/gang/groups/group_fixtures.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

void ServeOnly(GroupWorld& world, const ResourceType* served) {
  for (const DialectCase& each : AllDialects()) world.server().SetServed(*each.type, each.type == served);
}

}  // namespace

TEST_CASE("in every dialect") {
  const DialectCase dialect = GENERATE(from_range(AllDialects()));
  CAPTURE(dialect.name);
  const std::string title = dialect.title + R"( "train")";
  GroupWorld world(3);
  ServeOnly(world, dialect.type);
  const auto says = [&](const std::string& pod, const std::string& reason, const std::string& part) {
    CHECK(world.Pod(pod).reason == reason);
    CHECK_THAT(world.Pod(pod).message, HasSubstring(part));
  };

  SECTION("a gang waits for its object, its members and room, and then binds whole after one read") {
    world.PutMany(3, "p", dialect.Member());
    world.Run();
    says("p-0", "WaitingForGang", title + " does not exist");
    world.Put(dialect.Group(4));
    world.Run();
    says("p-0", "WaitingForGang", ": 3 of 4 members exist");
    world.Put(dialect.Member().Named("p-3"));
    world.Run();
    says("p-3", "Unschedulable", "3 of 4 fit");
    CHECK(world.Bound() == 0);

    int reads = 0;
    world.Inject([&](const ApiRequest& request) {
      reads += request.verb == Verb::kGet ? 1 : 0;
      return sim::Fault();
    });
    world.GrowTo(4);
    world.Run();
    CHECK(world.Bound() == 4);
    CHECK(reads == 1);
  }

  SECTION("a lowered minimum lets a waiting gang go") {
    world.Put(dialect.Group(4));
    world.PutMany(4, "p", dialect.Member());
    world.Run();
    REQUIRE(world.Bound() == 0);
    world.Put(dialect.Group(2));
    world.Run();
    CHECK(world.Bound() == 3);
  }

  SECTION("two pods that overtake a raised minimum do not bind where only one fits") {
    world.Put(dialect.Group(2));
    world.PutMany(2, "old", dialect.Member());
    world.Run();
    REQUIRE(world.Bound() == 2);
    world.server().PauseWatches(*dialect.type);
    world.Put(dialect.Group(4));
    world.PutMany(2, "new", dialect.Member());
    world.Run(30s);
    CHECK(world.Bound("new") == 0);
    world.server().ResumeWatches(*dialect.type);
    world.Run(30s);
    CHECK(world.Bound("new") == 0);
    says("new-0", "Unschedulable", "3 of 4 fit");
    world.GrowTo(4);
    world.Run();
    CHECK(world.Bound("new") == 2);
  }

  SECTION("a group that is deleted or replaced on the way to the bind binds nothing") {
    const bool replaced = GENERATE(false, true);
    const bool watch_lags = GENERATE(false, true);
    world.Put(dialect.Group(2));
    world.Run();
    // The read is answered as it would have been before the change, unless the watch lags.
    const Object planned = world.server().store().Find(*dialect.type, "default", "train");
    world.Inject([&](const ApiRequest& request) {
      if (request.verb != Verb::kGet) return sim::Fault();
      return watch_lags ? sim::Fault{.delay = 1s}
                        : sim::Fault{.delay = 1s, .reply = ApiReply{.code = 200, .object = planned}};
    });
    world.PutMany(2, "p", dialect.Member());
    world.Run(500ms);
    if (watch_lags) world.server().PauseWatches(*dialect.type);
    world.Delete(dialect.Group(2));
    if (replaced) world.Put(dialect.Group(3));
    world.Run(600ms);
    if (watch_lags)
      says("p-0", "SchedulerError", title + (replaced ? " changed" : " went away") + " before the bind");
    world.server().ResumeWatches(*dialect.type);
    world.Run(30s);
    CHECK(world.Bound() == 0);
    says("p-0", "WaitingForGang", replaced ? "2 of 3 members exist" : "does not exist");
  }

  SECTION("nothing binds while the group cannot be confirmed") {
    world.Put(dialect.Group(2));
    world.Inject([](const ApiRequest& request) {
      return request.verb == Verb::kGet ? sim::Fault{.reply = ApiReply{.code = 403, .message = "forbidden"}}
                                        : sim::Fault();
    });
    world.PutMany(2, "p", dialect.Member());
    world.Run();
    CHECK(world.Bound() == 0);
    says("p-1", "SchedulerError", title + " cannot be read: forbidden");
    world.Inject(nullptr);
    world.Run(20s);
    CHECK(world.Bound() == 2);
  }

  SECTION("an API that goes away stops only its own waiting pods, and its running gangs are not described") {
    world.Put(dialect.Group(1));
    world.Put(dialect.Member().Named("running"));
    world.Run();
    REQUIRE(world.GangOf("running") != nullptr);
    ServeOnly(world, nullptr);
    world.Run();
    world.Put(dialect.Member().Named("late"));
    world.Put(Worker().Named("lone"));
    world.Run();
    CHECK(world.GangOf("running") == nullptr);
    CHECK(world.Bound() == 2);
    says("late", "WaitingForGang", title + " cannot be read: the cluster does not serve it");
    ServeOnly(world, dialect.type);
    world.Run();
    CHECK(world.Bound() == 3);
  }

  SECTION("a gang is tried when its ungated members reach the minimum, with their latest spec") {
    world.Put(dialect.Group(2));
    world.PutMany(3, "p", dialect.Member().Gated());
    const auto ungate = [&](const std::string& pod, const std::string& node) {
      world.Put(dialect.Member().Named(pod).Spec(
          Cat(R"({"nodeSelector":{"kubernetes.io/hostname":")", node, "\"}}")));
      world.Run();
    };
    world.Run();
    ungate("p-0", "n-2");
    CHECK(world.Bound() == 0);
    says("p-0", "WaitingForGang", "3 members exist and 2 are needed, but 2 are gated");
    ungate("p-1", "n-2");
    CHECK(world.Bound() == 0);
    ungate("p-2", "n-1");
    CHECK(world.Bound() == 2);
    CHECK(world.Pod("p-2").node == "n-1");
  }

  SECTION("a minimum out of range is reported, and harms no other gang") {
    const std::string count = GENERATE("-1", "1000001");
    world.Put(dialect.Group(count));
    world.Put(dialect.Member().Named("p"));
    world.PutMany(2, "good", Worker().Gang("good", 2));
    world.Run();
    says("p", "SchedulerError",
         Cat(title, ": ", dialect.field, " is ", count, "; want a whole number from "));
    CHECK(world.Bound() == 2);
  }

  SECTION("members may differ in priority") {
    world.Put(dialect.Group(2));
    world.Put(dialect.Member().Named("p"));
    world.Put(dialect.Member().Named("q").Priority(7));
    world.Run();
    CHECK(world.Bound() == 2);
  }

  SECTION("a group that is being deleted starts nothing new") {
    world.Put(dialect.Group(1).Terminating());
    world.Put(dialect.Member().Named("p"));
    world.Run();
    says("p", "WaitingForGang", title + " is being deleted");
  }

  SECTION("our own label gives the size, and the object is waited for only if it can exist") {
    world.PutMany(2, "p", dialect.Member().Gang("ours", 2));
    world.Run();
    says("p-0", "WaitingForGang", "gang default/ours: " + title + " does not exist");
    SECTION("it comes") { world.Put(dialect.Group(1)); }
    SECTION("its API goes") { ServeOnly(world, nullptr); }
    world.Run();
    CHECK(world.Bound() == 2);
  }
}

TEST_CASE("of two dialects on one pod, the stricter gives the size") {
  std::vector<DialectCase> dialects = AllDialects();
  // The other versions of the first.
  dialects.erase(dialects.begin() + 1, dialects.begin() + 3);
  const size_t first = GENERATE(0, 1, 2, 3);
  CAPTURE(dialects[first].name);
  GroupWorld world(2);
  const bool first_is_stricter = GENERATE(false, true);
  world.Put(dialects[first].Group(first_is_stricter ? 3 : 2));
  world.Put(dialects[first + 1].Group(first_is_stricter ? 2 : 3));
  world.PutMany(2, "p", dialects[first].Member().Json(dialects[first + 1].link));
  world.Run();
  CHECK_THAT(world.Pod("p-0").message, HasSubstring("2 of 3 members exist"));
}

TEST_CASE("a gang of another scheduler is described as its group now stands") {
  GroupWorld world(1);
  world.Put(InPodGroup("train").Named("p").On("n-0").Spec(R"({"schedulerName":"other"})"));
  world.Run();
  CHECK(world.GangOf("p") == nullptr);
  world.Put(PodGroup("train", 1));
  world.Run();
  REQUIRE(world.GangOf("p") != nullptr);
  CHECK(world.GangOf("p")->root.min_count == 1);
  CHECK(world.StatusOf(PodGroup("train", 1)) == "{}");
}

}  // namespace muster::test
