#include "proto/kinds/kinds.h"
#include "tests/plugins/gang/jobs.h"

namespace muster::test {

TEST_CASE("a release is made only if the Job outlives it, and else says what would allow it") {
  const std::string on_disruption = R"("onPodConditions":[{"type":"DisruptionTarget"}])";
  const auto rules = [](const std::string& list) {
    return Cat(R"({"backoffLimit":0,"podFailurePolicy":{"rules":[)", list, "]}}");
  };
  const auto [spec, status, why] = GENERATE_REF(table<std::string, std::string, std::string>({
      {R"({"backoffLimit":3})", R"({"failed":1})", ""},
      {R"({"backoffLimit":2})", R"({"failed":1})",
       "give the Job a backoffLimit of at least 3, or a first podFailurePolicy rule"},
      {R"({"backoffLimitPerIndex":0})", "{}", "a backoffLimitPerIndex above 0"},
      {R"({"backoffLimitPerIndex":1})", "{}", ""},
      {rules(Cat(R"({"action":"Ignore",)", on_disruption, "}")), "{}", ""},
      {rules(
           Cat(R"({"action":"FailJob","onExitCodes":{"operator":"NotIn","values":[0]}},{"action":"Ignore",)",
               on_disruption, "}")),
       "{}", "give the Job a first podFailurePolicy rule"},
      {R"({"completions":9})", "{}", "runs its pods in turns"},
      {R"({"completions":4})", R"({"succeeded":1})", "some of its pods have finished"},
  }));
  CAPTURE(spec, status);
  World world(GangArgsOf("releaseTimeout: 1m"));
  PutHosts(world, 3);
  world.Put(OwnerOf(kJobs, "job", R"({"parallelism":3,"completions":3})").Spec(spec).Status(status));
  Builder member = Owned(Gpus("next"), "Job", "job").Gang("g", 3);
  world.PutMany(3, "g", member);
  world.Run();
  LoseWithNode(world, "g-2", member);
  world.Run(1h);
  REQUIRE(Exists(world, "g-0") == !why.empty());
  if (why.empty()) return;
  REQUIRE(world.Events("g-0").size() == 3);
  CHECK_THAT(world.Events("g-0").back(), HasSubstring("GangNotReleased: ") && HasSubstring(why));
}

TEST_CASE("a release is not made if it would end a Spark application or a Volcano Job") {
  const auto [spark, spec, why] = GENERATE(table<bool, std::string, std::string>({
      {true, "{}", "give it the restartPolicy type Always"},
      {true, R"({"restartPolicy":{"type":"Always"}})", ""},
      {false, R"({"policies":[{"event":"PodEvicted","action":"AbortJob"}]})", "the action RestartJob"},
      {false, R"({"policies":[{"events":["PodEvicted"],"action":"RestartJob"}]})", ""},
  }));
  CAPTURE(spec);
  World world(GangArgsOf("releaseTimeout: 1m"));
  PutHosts(world, 3);
  world.Put(OwnerOf(spark ? kSparkApplications : kVolcanoJobs, "v",
                    R"({"executor":{"instances":2},"tasks":[{"name":"a","replicas":3}]})")
                .Spec(spec));
  const auto member = [&, spark = spark](const std::string& name) -> Builder {
    Builder pod = Gpus(name).Gang("g", 3);
    if (!spark) {
      return pod.Annotations({{"volcano.sh/task-spec", "a"}})
          .Json(
              R"({"metadata":{"ownerReferences":[{"apiVersion":"batch.volcano.sh/v1alpha1","kind":"Job","name":"v","uid":"uid-v","controller":true}]}})");
    }
    return Owned(pod, "SparkApplication", "v")
        .Labels(
            {{"sparkoperator.k8s.io/app-name", "v"}, {"spark-role", name == "g-0" ? "driver" : "executor"}});
  };
  for (const char* name : {"g-0", "g-1", "g-2"}) world.Put(member(name));
  world.Run();
  LoseWithNode(world, "g-2", member("next"));
  world.Run(1h);
  REQUIRE(Exists(world, "g-0") == !why.empty());
  if (!why.empty()) CHECK_THAT(world.Events("g-0").back(), HasSubstring(why));
}

TEST_CASE("a release spares the old pods of a rollout, and a workload that was scaled down") {
  World world(GangArgsOf("releaseTimeout: 1m"));
  PutHosts(world, 3);
  PutStatefulSet(world, "Parallel");
  const auto member = [](int index, const std::string& revision) -> Builder {
    return StatefulPod(index)
        .Annotations({{"muster.sched/min-count", "3"}})
        .Labels({{"controller-revision-hash", revision}});
  };
  for (int i = 0; i < 3; ++i) world.Put(member(i, "old"));
  world.Run();
  SECTION("a rollout") { LoseWithNode(world, "s-2", member(2, "new")); }
  SECTION("a rollout that has replaced no pod yet") {
    world.Put(OwnerOf(kStatefulSets, "s", R"({"replicas":3})").Status(R"({"updateRevision":"new"})"));
    LoseWithNode(world, "s-2", member(2, "old"));
  }
  SECTION("fewer replicas") {
    PutStatefulSet(world, "Parallel", 2);
    world.DeletePod("s-2");
  }
  world.Run(1h);
  CHECK(world.Bound() == 2);
}

}  // namespace muster::test
