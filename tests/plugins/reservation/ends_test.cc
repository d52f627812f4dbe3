#include "plugins/reservation/ends/run_history.h"
#include "proto/kinds/kinds.h"
#include "tests/plugins/queues/shared_cluster.h"
#include "tests/plugins/reservation/planning.h"

namespace muster::test {
namespace {

Builder JobNamed(const std::string& name) {
  return Builder(kJobs, "default", name).Json(Cat(R"({"metadata":{"uid":")", name, R"("}})"));
}

constexpr const char* kOfJob =
    R"({"metadata":{"ownerReferences":[{"apiVersion":"batch/v1","kind":"Job","controller":true,"name":"j","uid":"j"}]}})";

// Runs so many jobs of one GPU on n-0, all for the same time.
void Teach(PlanningCluster& cluster, int jobs, Duration each, const Builder& pod = BatchPod(1)) {
  for (int i = 0; i < jobs; ++i) cluster.Start(Cat("past-", i), pod, 0);
  cluster.world.Run(each);
  for (int i = 0; i < jobs; ++i) cluster.world.DeletePod(Cat("past-", i));
  cluster.world.Run(0s);
}

}  // namespace

TEST_CASE("a start is bounded by the earliest of the blocker's limits, and its grace period") {
  PlanningCluster cluster(
      1, QueuesProfile("queues: [{name: all, defaultTimeLimit: 700s}, {name: a, parent: all}]"));
  World& world = cluster.world;
  Builder blocker = BatchPod(8);
  int end = 0;
  SECTION("the pod's deadline") {
    blocker.Spec(R"({"activeDeadlineSeconds":100})");
    end = 100;
  }
  SECTION("with its grace period") {
    blocker.Spec(R"({"activeDeadlineSeconds":100,"terminationGracePeriodSeconds":45})");
    end = 145;
  }
  SECTION("a declared limit that is shorter") {
    blocker.Spec(R"({"activeDeadlineSeconds":100})").Annotations({{"muster.sched/time-limit", "1m30s"}});
    end = 90;
  }
  SECTION("its Job's deadline, from the Job's start") {
    world.Put(JobNamed("j")
                  .Spec(R"({"activeDeadlineSeconds":500})")
                  .Status(Cat(R"({"startTime":)", WorldTime(-200), "}")));
    blocker.Json(kOfJob);
    end = 300;
  }
  SECTION("a limit that its Job declares") {
    world.Put(JobNamed("j").Annotations({{"muster.sched/time-limit", "400s"}}));
    blocker.Json(kOfJob);
    end = 400;
  }
  SECTION("Kueue's label on its Job") {
    world.Put(JobNamed("j").Labels({{"kueue.x-k8s.io/max-exec-time-seconds", "450"}}));
    blocker.Json(kOfJob);
    end = 450;
  }
  SECTION("what its Workload has left") {
    world.Put(AdmittedWorkloadOf("w", 1)
                  .Spec(R"({"maximumExecutionTimeSeconds":1000})")
                  .Status(Cat(
                      R"({")",
                      GENERATE("accumulatedPastExecutionTimeSeconds", "accumulatedPastExexcutionTimeSeconds"),
                      R"(":300,"conditions":[{"type":"Admitted","status":"True","lastTransitionTime":)",
                      WorldTime(-100), "}]}")));
    blocker.Annotations({{"kueue.x-k8s.io/workload", "w"}});
    end = 600;
  }
  SECTION("the default of its queue's parent") {
    blocker.Labels({{"muster.sched/queue", "a"}});
    end = 700;
  }
  SECTION("which a stated limit replaces") {
    blocker.Labels({{"muster.sched/queue", "a"}}).Annotations({{"muster.sched/time-limit", "800s"}});
    end = 800;
  }
  cluster.Start("blocker", blocker, 0);
  cluster.Submit("next", BatchPod(8));
  world.Run(5s);
  CHECK(cluster.PlanOf("next") == Cat("1 ", end, " bound"));
}

TEST_CASE("a limit that cannot be read keeps its pod waiting, until it is mended") {
  PlanningCluster cluster(2);
  World& world = cluster.world;
  const std::string bad = GENERATE("2 hours", "90", "1d", "-5m", "0s", "", "9999999999h");
  CAPTURE(bad);
  const std::string cause = Cat("muster.sched/time-limit is ", Quoted(bad), "; expected a time above 0");
  cluster.Submit("lone", Limited(BatchPod(1), bad));
  cluster.SubmitGang("gang", 2, Limited(BatchPod(1), bad));
  world.Put(JobNamed("j").Annotations({{"muster.sched/time-limit", bad}}));
  cluster.Submit("owned", BatchPod(1).Json(kOfJob));
  cluster.Submit("kueues", BatchPod(1).Labels({{"kueue.x-k8s.io/max-exec-time-seconds", "soon"}}));
  world.Run();
  for (const char* pod : {"lone", "gang-1", "owned"}) CHECK_THAT(world.Pod(pod).message, HasSubstring(cause));
  CHECK_THAT(world.Pod("kueues").message, HasSubstring(R"(max-exec-time-seconds is "soon")"));
  CHECK(world.Bound() == 0);

  world.PatchPod("lone", R"({"metadata":{"annotations":{"muster.sched/time-limit":"2h"}}})");
  world.Put(JobNamed("j").Annotations({{"muster.sched/time-limit", "2h"}}));
  world.Run(3s);
  CHECK(world.Bound() == 2);
}

TEST_CASE("without a limit, an end is guessed from the jobs that are most alike") {
  PlanningCluster cluster(1);
  const Builder theirs = GENERATE(true, false) ? BatchPod(1).Labels({{"muster.sched/user", "other"}})
                                               : BatchPod(1).Annotations({{"muster.sched/user", "other"}});
  Teach(cluster, 7, 2000s, theirs);
  const int own_runs = GENERATE(0, 3);
  Teach(cluster, own_runs, 1000s);
  cluster.world.Run(400s);
  // A new leader reads what the last one has stored.
  if (GENERATE(false, true)) cluster.world.Restart();
  cluster.Start("blocker", BatchPod(1), 0);
  cluster.Submit("next", BatchPod(8));
  cluster.world.Run(5s);
  CHECK(cluster.PlanOf("next") == Cat("1 ", 3400 + (own_runs == 0 ? 2000 : 1000), " guess"));
}

TEST_CASE("a job that outlives all like it is given about as long again") {
  PlanningCluster cluster(1);
  cluster.Start("blocker", BatchPod(8), 0);
  cluster.Submit("next", BatchPod(8));
  cluster.world.Run(5s);
  CHECK(cluster.PlanOf("next") == "1 600 guess");
  cluster.world.Run(1h);
  CHECK(cluster.PlanOf("next") == "1 4800 guess");
}

TEST_CASE("the history of run times is bounded, and its stored form has a version") {
  using reservation::RunHistory;
  RunHistory history;
  for (uint64_t kind = 0; kind <= RunHistory::kMaxKinds; ++kind) {
    for (int run = 0; run < 100; ++run) history.Add(kind, 1'000'000'000 + run);
  }
  CHECK(history.Of(0).empty());
  CHECK(history.Of(1).size() == RunHistory::kMaxRuns);
  CHECK(history.Of(1).front() == 1'000'000'100 - RunHistory::kMaxRuns);
  const std::string stored = history.Write();
  CHECK(stored.size() < 128 * 1024);

  RunHistory next;
  CHECK(next.Read(stored).ok());
  CHECK(std::ranges::equal(next.Of(1), history.Of(1)));
  CHECK(next.Read(R"({"version":1,"kinds":[{"kind":"7","seconds":[30,10]}]})").ok());
  CHECK(std::ranges::equal(next.Of(7), std::array{10U, 30U}));
  CHECK(absl::IsUnimplemented(next.Read(R"({"version":2})")));
  CHECK_FALSE(next.Read(R"({"version":1,"kinds":[{"kind":"x"}]})").ok());
}

}  // namespace muster::test
