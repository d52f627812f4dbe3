#include "base/text.h"
#include "explain/overview.h"
#include "proto/kinds/kinds.h"
#include "proto/pod.pb.h"
#include "tests/explain/asked_world.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

Builder WorkerOf(const std::string& queue) { return Worker().Labels({{"muster.sched/queue", queue}}); }

// Queue b runs on three of four nodes.
struct AskedTeams : AskedWorld {
  AskedTeams()
      : AskedWorld(
            "- {name: Queues, args: {queues: [{name: dept}, {name: a, parent: dept, guarantee: {gpu: 16}, "
            "limit: {gpu: 16}},"
            " {name: b, limit: {gpu: 24}}]}}") {
    PutRack("a1", 4);
    PutMany(3, "b", WorkerOf("b"));
    Run();
  }

  v1::DryRunResponse DryRunIn(const std::string& queue, int pods) {
    return DryRun(
               Cat(R"({"podSets":[{"name":"w","count":)", pods,
                   R"(,"template":{"metadata":{"labels":{"muster.sched/queue":")", queue,
                   R"("}},"spec":{"containers":[{"name":"main","resources":{"limits":{"nvidia.com/gpu":8}}}]}}}]})"))
        .value();
  }
};

}  // namespace

TEST_CASE("explain shows the quota that a job waits for") {
  AskedTeams world;
  world.PutGang("train", 1, WorkerOf("b"));
  const v1::ExplainResponse answer = world.Explain("gang/train");
  CHECK(answer.gang().state() == v1::Gang::WAITING_FOR_QUOTA);
  CHECK(answer.gang().queue() == "b");
  CHECK_THAT(answer.gang().message(), HasSubstring(R"(queue "b" uses 24 of its limit of 24)"));
  CHECK(Suggestions(answer).front() == "fits if its queue gets more quota, or uses less");
  REQUIRE(answer.queues_size() == 1);
  const auto gpus = std::ranges::find(answer.queues(0).resources(), "gpu", &v1::Queue::Resource::name);
  CHECK(std::array{gpus->allocated(), gpus->waiting(), gpus->fair_share(), gpus->limit()} ==
        std::array{24.0, 8.0, 24.0, 24.0});
}

TEST_CASE("explain suggests no quota for a job that would not fit anyway") {
  AskedTeams world;
  world.PutGang("train", 5, WorkerOf("b"));
  CHECK(std::ranges::count(world.Explain("gang/train").suggestions(), v1::Suggestion::RAISE_QUOTA,
                           &v1::Suggestion::kind) == 0);
}

TEST_CASE("a dry run foretells a reclaim, and changes no account") {
  AskedTeams world;
  world.server().DeletePodsGracefully();
  const v1::DryRunResponse answer = world.DryRunIn("a", 2);
  CHECK(answer.outcome() == v1::DryRunResponse::FITS_BY_PREEMPTION);
  REQUIRE(answer.victims_size() == 1);
  CHECK(answer.queues(1).name() == "dept");
  CHECK(world.DryRunIn("a", 2).DebugString() == answer.DebugString());
  world.PutGang("train", 2, WorkerOf("a"));
  world.Run();
  CHECK(world.server()
            .store()
            .Get<k8s::Pod>(kPods, "default", answer.victims(0).name())
            ->metadata()
            .has_deletion_timestamp());
}

TEST_CASE("a dry run says when the queue would keep the gang waiting") {
  const auto [queue, cause] =
      GENERATE(table<std::string, std::string>({{"b", "of its limit of 24"}, {"c", "does not exist"}}));
  AskedTeams world;
  const v1::DryRunResponse answer = world.DryRunIn(queue, 1);
  CHECK(answer.outcome() == v1::DryRunResponse::OVER_QUOTA);
  CHECK_THAT(answer.message(), HasSubstring(cause));
}

TEST_CASE("a job that names a parent queue is not told the queues below it") {
  AskedWorld world(
      "- {name: Queues, args: {queues: [{name: dept}, {name: merger, parent: dept, namespaces: [x]}]}}");
  world.Put(WorkerOf("dept").Named("p"));
  CHECK_THAT(world.Explain("p").DebugString(),
             HasSubstring("has queues below it") && !HasSubstring("merger"));
}

TEST_CASE("an overview lists all queues, or only those of one namespace and the ones above them") {
  AskedTeams world;
  world.Put(WorkerOf("a").Named("mine").Namespace("tenant").Gated());
  world.Put(WorkerOf("a").Named("big").Namespace("tenant").Gang("big", 9));
  // A note is the scheduler's word only as long as nobody else writes it.
  world.Put(Worker().Named("curious").Namespace("nosy").Gated().Annotations(
      {{"muster.sched/plan", "v=1 position=1 queue=b"}}));
  world.Run();
  const auto queues_for = [&](const std::string& ns) {
    v1::OverviewRequest request;
    request.set_namespace_(ns);
    const v1::Overview overview = explain::TakeOverview(world.scheduler().View().value(), {}, request);
    Lines names;
    for (const v1::Queue& queue : overview.queues()) names.push_back(queue.name());
    std::ranges::sort(names);
    return names;
  };
  CHECK(queues_for("") == Lines{"a", "b", "dept"});
  CHECK(queues_for("default") == Lines{"b"});
  CHECK(queues_for("tenant") == Lines{"a", "dept"});
  CHECK(queues_for("nosy").empty());
}

}  // namespace muster::test
