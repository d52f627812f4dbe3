#include "base/text.h"
#include "explain/overview.h"
#include "explain/views/words.h"
#include "tests/explain/asked_world.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

TEST_CASE("a gang that is too large for any rack is told the closest one and what would help") {
  AskedWorld world;
  world.PutRack("a1", 2);
  world.PutRack("a2", 3);
  world.PutRack("b1", 1, R"({"taints":[{"key":"team","value":"x","effect":"NoSchedule"}]})");
  world.PutGang("train", 4, Worker(), kRackLevel);

  CHECK(explain::AsText(world.Explain("gang/train")) ==
        R"(gang default/train: waits for room (0 of 4 members placed, minimum 4, priority 0)
  needs 4 pods in one example.com/rack; the roomiest, block-a/rack-2, fits 3

train (4 pods of 8 nvidia.com/gpu):
  5 nodes  would take one
  1 node   TaintToleration: node(s) had untolerated taint(s)

Closest domain:
  block-a/rack-2 takes 3 of 4, and lacks 8 nvidia.com/gpu

What would help, each confirmed by a trial:
  - fits if the required example.com/rack becomes example.com/block
  - fits with 1 more node like a2-0 in block-a/rack-2
  - fits with a minimum of 3
)");
  CHECK(world.Explain("train-2").gang().name() == "train");

  world.PutRack("a2", 4);
  CHECK(explain::AsText(world.Explain("gang/train"))
            .ends_with("ranks 0-3  block-a/rack-2  a2-0 a2-1 a2-2 a2-3\n"));
}

TEST_CASE("each role has its own filters") {
  AskedWorld world;
  world.PutRack("a1", 2);
  world.Put(MakeNode("cpu", {{"cpu", "64"}}));
  world.PutMany(3, "job-worker", Worker().Gang("job", 4));
  world.Put(MakePod("job-launcher", {{"cpu", "16"}}).Gang("job", 4));

  const v1::ExplainResponse answer = world.Explain("gang/job");
  Lines roles;
  for (const v1::Role& role : answer.roles()) {
    REQUIRE(role.exclusions_size() == 1);
    const auto& why = role.exclusions(0);
    roles.push_back(Cat(role.name(), " x", role.pods(), " ", role.open_nodes(), "; ", why.plugin(), " ",
                        why.reason(), " ", why.nodes()));
  }
  CHECK(roles == Lines{"job-worker x3 2; NodeResourcesFit Insufficient nvidia.com/gpu 1",
                       "job-launcher x1 1; NodeResourcesFit Insufficient cpu 2"});
  CHECK(Suggestions(answer).at(0) == "fits with 1 more node like a1-0 in block-a/rack-1");
}

TEST_CASE("a suggestion is made only where a trial confirms it") {
  AskedWorld world;
  world.PutRack("a1", 1);
  SECTION("a cordon") {
    world.PutRack("a2", 3, R"({"unschedulable":true})");
    world.PutGang("g", 2);
    const Lines texts = Suggestions(world.Explain("gang/g"));
    CHECK((texts.at(0).starts_with("fits if a2-") && texts.at(0).ends_with(" is uncordoned")));
  }
  SECTION("the taint that opens enough nodes, and not the other") {
    world.PutRack("a2", 2, R"({"taints":[{"key":"spot","effect":"NoSchedule"}]})");
    world.PutRack("a3", 1, R"({"taints":[{"key":"rare","effect":"NoSchedule"}]})");
    world.PutGang("g", 3);
    CHECK(Suggestions(world.Explain("gang/g")) == Lines{"fits if it tolerates the taint spot",
                                                        "fits with 2 more nodes like a1-0 in block-a/rack-1",
                                                        "fits with a minimum of 1"});
  }
  SECTION("a selector") {
    world.Put(Worker().Named("p").Spec(R"({"nodeSelector":{"gpu":"h100","example.com/rack":"rack-1"}})"));
    CHECK(Suggestions(world.Explain("p")) == Lines{"fits without gpu in its nodeSelector"});
  }
  SECTION("no node is large enough") {
    world.Put(Worker(9).Named("p"));
    CHECK(explain::AsText(world.Explain("p"))
              .ends_with("No single change that was tried would make it fit.\n"));
  }
  SECTION("a new node would have its daemons too") {
    world.Put(Worker(1).Named("daemon").On("a1-0").Json(
        R"({"metadata":{"ownerReferences":[{"kind":"DaemonSet","name":"d","uid":"d","controller":true}]}})"));
    world.PutGang("g", 4, Worker(4));
    CHECK(Suggestions(world.Explain("gang/g")).at(0) == "fits with 3 more nodes like a1-0 in block-a/rack-1");
  }
  SECTION("only a preference fits") {
    world.PutRack("b1", 1);
    world.PutGang("g", 2, Worker(), kRackLevel);
    CHECK(Suggestions(world.Explain("gang/g")).at(0) ==
          "fits if the required example.com/rack becomes a preference");
  }
}

TEST_CASE("gates, missing members and mistakes are told apart from a lack of room") {
  AskedWorld world;
  world.PutRack("a1", 2);
  world.PutGang("gated", 2, Worker().Gated());
  world.PutGang("large", 3, Worker().Gated());
  world.PutMany(2, "few", Worker().Gang("few", 3));
  world.Put(Worker()
                .Named("wrong")
                .Labels({{"muster.sched/gang", "wrong"}})
                .Annotations({{"muster.sched/min-count", "x"}}));
  world.PutGang("claims", 1,
                Worker().Spec(R"({"resourceClaims":[{"name":"c","resourceClaimName":"lost"}]})"));
  world.Put(Worker().Named("theirs").Spec(R"({"schedulerName":"other"})"));

  const v1::ExplainResponse gated = world.Explain("gang/gated");
  CHECK(gated.gang().state() == v1::Gang::GATED);
  CHECK(gated.gates(0) == "example.com/hold");
  CHECK(Suggestions(gated) == Lines{"fits once its gates are lifted"});
  CHECK(world.Explain("gang/large")
            .gang()
            .message()
            .starts_with("waiting for scheduling gates: example.com/hold; then: 2 of 3 fit"));
  CHECK(world.Explain("gang/few").gang().state() == v1::Gang::INCOMPLETE);
  CHECK(world.Explain("gang/few").gang().message().find("2 of 3") != std::string::npos);
  CHECK(world.Explain("wrong").gang().state() == v1::Gang::INVALID);
  CHECK(world.Explain("gang/claims").gang().message() == R"(resourceclaim "lost" not found)");
  CHECK(world.Explain("theirs").gang().state() == v1::Gang::OTHER_SCHEDULER);
  CHECK(world.TryExplain("gang/gatd").status().message() ==
        R"(no gang "gatd" has a pod in namespace "default"; did you mean "gated"?)");
  CHECK(absl::IsNotFound(world.TryExplain("nobody").status()));
}

TEST_CASE("a tenant learns that others are in the way, and not who") {
  AskedWorld world;
  world.PutRack("a1", 2);
  world.Put(Worker(8, 5).Named("secret-job").Namespace("secret-team").On("a1-0"));
  world.PutGang("secret-gang", 2, Worker(8, 5).Namespace("secret-team"));
  world.Run(6min);
  world.Put(Worker(8, 5).Named("mine"));

  const v1::ExplainResponse whole = world.Explain("mine");
  REQUIRE(whole.holds_size() == 1);
  CHECK(Cat(whole.holds(0).namespace_(), "/", whole.holds(0).name(), " ", whole.holds(0).nodes()) ==
        "secret-team/secret-gang 2");
  CHECK(whole.holds(0).age_seconds() / 60 == 1);
  CHECK(whole.ahead(0).name() == "secret-gang");
  CHECK(Suggestions(whole).back() == "with a priority above 5 it takes room that is held for others");

  world.PutGang("pair", 2, Worker(8, 5));
  CHECK(world.Explain("gang/pair").suggestions().rbegin()->victims(0).name() == "secret-job");
  for (const char* subject : {"mine", "gang/pair"}) {
    const v1::ExplainResponse redacted = world.Explain(subject, {.only_namespace = "default"});
    CHECK(redacted.holds_size() == 1);
    CHECK(redacted.ahead_count() >= 1);
    CHECK(explain::AsJson(redacted).find("secret") == std::string::npos);
  }
  CHECK(world.Pod("mine").message.find("secret") == std::string::npos);
}

TEST_CASE("a question stops at its budget, and says so") {
  AskedWorld world;
  world.PutRack("a1", 40);
  world.PutGang("g", 41);
  CHECK(world.Explain("gang/g").caveats().empty());
  const v1::ExplainResponse hurried = world.Explain("gang/g", {.steps = 100});
  CHECK(hurried.suggestions().empty());
  CHECK(hurried.caveats(0).find("budget") != std::string::npos);
}

TEST_CASE("gangs are listed by name, a page at a time") {
  AskedWorld world;
  world.PutRack("a1", 1);
  for (const char* name : {"c", "a", "b"}) world.PutGang(name, 1);
  world.PutGang("elsewhere", 1, Worker().Namespace("other"));
  world.Put(Worker().Named("lone"));
  world.Run();

  v1::ListGangsRequest request;
  request.set_namespace_("default");
  request.set_page_size(2);
  Lines pages;
  do {
    const auto page = explain::ListGangs(world.scheduler().View().value(), request);
    pages.emplace_back();
    for (const v1::Gang& gang : page->gangs()) pages.back() += Cat(gang.name(), gang.placed());
    request.set_page_token(page->next_page_token());
  } while (!request.page_token().empty());
  CHECK(pages == Lines{"a0b0", "c1"});
}

TEST_CASE("the report lists the queue in the scheduler's order, and counts fractions of a GPU") {
  World world;
  world.PutNodes(1, {{"nvidia.com/mig-1g.10gb", "7"}});
  const auto member = [](const std::string& gang, int index, const std::string& day) -> Builder {
    return MakePod(Cat(gang, "-", index), {{"nvidia.com/mig-1g.10gb", "4"}})
        .Gang(gang, 2)
        .Json(Cat(R"({"metadata":{"creationTimestamp":"2025-01-)", day, R"(T00:00:00Z"}})"));
  };
  world.Put(member("old", 0, "01"));
  world.Put(member("old", 1, "01"));
  world.Put(member("half-bound", 0, "02").On("n-0"));
  world.Put(member("half-bound", 1, "02"));
  world.Run();
  const v1::Overview overview = explain::TakeOverview(world.scheduler().View().value());
  REQUIRE(overview.jobs_size() == 2);
  CHECK(overview.jobs(0).gang().name() == "half-bound");
  CHECK(overview.totals().used() == 0.571);
  CHECK(overview.totals().all() == 1);
}

}  // namespace
}  // namespace muster::test
