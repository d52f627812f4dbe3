#include "explain/overview.h"
#include "framework/loop/scheduler_view.h"
#include "tests/explain/asked_world.h"
#include "tests/support/kueue.h"

namespace muster::test {

TEST_CASE("jobs that Kueue holds are listed and explained under their own names") {
  AskedWorld world;
  FakeKueue kueue(world);
  world.PutRack("a1", 2);
  world.Put(
      CreatedNow(Worker().Named("blocker").On("a1-0").Spec(R"({"activeDeadlineSeconds":3600})"), world));
  kueue.Submit("reserves", 2);
  kueue.Create("queued", {PodSetJson("main", 3, WorkloadTemplate(8))}, 2min);
  kueue.SetCondition("queued", "QuotaReserved", false, "insufficient unused quota");
  kueue.Create("tiny", {PodSetJson("main", 1, WorkloadTemplate(0))}, {}, "Pod");
  world.Put(MakePod("tiny")
                .Gated()
                .Labels({{"kueue.x-k8s.io/managed", "true"}})
                .Json(R"({"metadata":{"uid":"uid-tiny"}})"));
  kueue.Create("theirs", {PodSetJson("main", 1, R"({"spec":{}})")});
  world.Run(10s);

  Lines listed;
  const v1::Overview overview = explain::TakeOverview(*world.scheduler().View());
  for (const v1::Overview::Job& job : overview.jobs()) {
    const v1::Gang& gang = job.gang();
    listed.push_back(Cat(gang.name(), " ", v1::Gang::State_Name(gang.state()), " ", gang.members(), " ",
                         job.accelerators(), " ", gang.position(),
                         gang.expected_start().empty() ? "" : " planned"));
  }
  CHECK(listed == Lines{"reserves HELD 2 16 1 planned", "queued HELD 3 24 0", "tiny HELD 1 0 0",
                        "blocker PLACED 1 8 0"});

  CHECK_THAT(world.Explain("gang/reserves").gang().message(),
             HasSubstring("Kueue holds it: it has quota, and waits for the check fits: 1 of 2 fit"));
  CHECK(world.Explain("Job/queued").gang().state() == v1::Gang::HELD);
  CHECK(absl::IsNotFound(world.TryExplain("JobSet/queued").status()));
  const v1::ExplainResponse queued = world.Explain("gang/queued");
  CHECK(queued.gang().state() == v1::Gang::HELD);
  CHECK_THAT(queued.gang().message(),
             HasSubstring("it has no quota: insufficient unused quota; then: 1 of 3 fit"));
  CHECK_THAT(queued.roles(0).name(), Catch::Matchers::EndsWith("queued:main"));
  CHECK(Suggestions(world.Explain("tiny")) == Lines{"fits once it is admitted"});
  CHECK_THAT(std::string(world.TryExplain("gang/qeued").status().message()),
             HasSubstring(R"(did you mean "queued")"));
}

TEST_CASE("a held job whose pods cannot be foreseen is still explained") {
  AskedWorld world;
  FakeKueue kueue(world);
  kueue.Create("none", {PodSetJson("main", 0, WorkloadTemplate(8))});
  kueue.Create("vast", {PodSetJson("main", INT32_MAX, WorkloadTemplate(8))});
  kueue.Create("typo",
               {PodSetJson("main", 1, WorkloadTemplate(8, R"({"annotations":{"muster.sched/a":"b"}})"))});
  world.Run();
  for (const char* job : {"gang/none", "gang/vast", "gang/typo"})
    CHECK(world.Explain(job).gang().message() == "Kueue holds it: it has no quota");
}

}  // namespace muster::test
