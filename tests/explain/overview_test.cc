#include "explain/overview.h"

#include "base/text.h"
#include "tests/explain/asked_world.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

v1::Overview OverviewOf(AskedWorld& world, const std::string& ns = "", bool jobs_only = false) {
  world.Run(10s);
  v1::OverviewRequest request;
  request.set_namespace_(ns);
  request.set_jobs_only(jobs_only);
  return explain::TakeOverview(world.scheduler().View().value(),
                               {.only_namespace = ns.empty() ? std::nullopt : std::optional(ns)}, request);
}

TEST_CASE("a dead node's accelerators are neither idle nor in use") {
  AskedWorld world;
  world.PutRack("a1", 1);
  world.PutRack("a2", 2, R"({"taints":[{"key":"node.kubernetes.io/not-ready","effect":"NoSchedule"}]})");
  world.Put(Worker(4).Named("lost").On("a2-0"));
  const v1::Overview overview = OverviewOf(world);
  const v1::Overview::Totals& totals = overview.totals();
  CHECK(std::vector{totals.all(), totals.used(), totals.idle(), totals.down()} ==
        std::vector<double>{24, 0, 8, 16});
  CHECK(overview.nodes(0).outage().empty());
  CHECK(overview.nodes(2).outage() == "not ready");
}

TEST_CASE("every job in line has a place of its own, also beyond the plan") {
  AskedWorld world;
  world.PutRack("a1", 1);
  world.Put(Worker(8, 100).Named("blocker").On("a1-0"));
  for (int i = 0; i < 50; ++i)
    world.Put(Worker(8, i).Named(Cat("job-", i)).Namespace(i % 2 == 0 ? "even" : "odd"));
  const v1::Overview all = OverviewOf(world);
  REQUIRE(all.jobs_size() == 51);
  for (int place = 1; place <= 50; ++place) {
    CHECK(all.jobs(place - 1).gang().name() == Cat("job-", 50 - place));
    CHECK(all.jobs(place - 1).place() == place);
  }
  CHECK(all.jobs(49).gang().position() == 0);
  CHECK(OverviewOf(world, "even").jobs(24).place() == 50);
}

TEST_CASE("a tenant's overview names nothing of other namespaces, and only its own nodes") {
  AskedWorld world;
  world.PutRack("a1", 3);
  world.Put(Worker().Named("secret-lone").Namespace("secret").On("a1-0"));
  world.Put(Worker().Named("mine").On("a1-1"));
  world.PutGang("secret-gang", 3, Worker().Namespace("secret"));
  world.Run(6min);
  REQUIRE_THAT(OverviewOf(world).DebugString(), HasSubstring("secret-gang"));
  const v1::Overview overview = OverviewOf(world, "default");
  CHECK_THAT(overview.DebugString(),
             !HasSubstring("secret") && !HasSubstring("a1-0") && HasSubstring("a1-1"));
  CHECK(overview.nodes_size() == 3);
  CHECK(overview.totals().reserved() == 8);
}

TEST_CASE(
    "the page has one row for a controller's lone pods that fare alike, and muster queue one for each") {
  AskedWorld world;
  world.PutRack("a1", 2);
  world.PutMany(
      5, "web",
      Worker().Json(
          R"({"metadata":{"ownerReferences":[{"controller":true,"kind":"Pool","name":"web","uid":"u"}]}})"));
  const v1::Overview overview = OverviewOf(world);
  Lines rows;
  for (const v1::Overview::Job& job : overview.jobs())
    rows.push_back(
        Cat(job.gang().name(), " ", job.pod(), " ", job.gang().members(), " ", job.accelerators()));
  CHECK(rows == Lines{"web web-2 3 24", "web web-0 2 16"});
  CHECK(overview.nodes(1).portions(0).job() == 2);
  CHECK(OverviewOf(world, "", true).jobs_size() == 5);
}

}  // namespace
}  // namespace muster::test
