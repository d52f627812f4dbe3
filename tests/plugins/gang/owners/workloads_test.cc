#include "proto/kinds/kinds.h"
#include "tests/plugins/gang/jobs.h"

namespace muster::test {
namespace {

Builder Sized(Builder object, int size) {
  return object.Annotations({{"muster.sched/min-count", Cat(size)}});
}

Builder JobPod(const std::string& job = "job") { return Owned(Gpus(""), "Job", job); }

Builder CreatedNow(World& world, Builder object) {
  return object.Json(Cat(R"({"metadata":{"creationTimestamp":")",
                         absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", world.loop().WallNow(), absl::UTCTimeZone()),
                         "\"}}"));
}

void PutRevision(World& world, const std::string& name, int revision, int replicas) {
  world.Put(Owned(OwnerOf(kReplicaSets, name, Cat(R"({"replicas":)", replicas, "}")), "Deployment", "d")
                .Annotations({{"deployment.kubernetes.io/revision", Cat(revision)}}));
}

}  // namespace

TEST_CASE("a Job's minimum is what it still wants") {
  const auto [spec, status, wanted] = GENERATE(table<std::string, std::string, int>({
      {R"({"parallelism":4,"completions":4})", "{}", 4},
      {R"({"parallelism":2,"completions":4})", "{}", 2},
      {R"({"parallelism":4,"completions":9})", R"({"succeeded":4})", 4},
      {R"({"parallelism":4,"completions":9})",
       R"({"succeeded":5,"uncountedTerminatedPods":{"succeeded":["a"]}})", 3},
      {R"({"parallelism":4,"completions":6})", R"({"failed":9,"failedIndexes":"0,2-4"})", 2},
  }));
  CAPTURE(spec, status);
  World world;
  PutHosts(world, wanted - 1);
  world.Put(OwnerOf(kJobs, "job", spec).Status(status));
  world.PutMany(wanted - 1, "p", Sized(JobPod(), 4));
  world.Run(1min);
  CHECK(world.Pod("p-0").message == Cat("gang default/job: ", wanted - 1, " of ", wanted, " members exist"));
  world.Put(Sized(JobPod(), 4).Named("last"));
  world.Run();
  CHECK(world.Bound() == 0);
  PutHosts(world, wanted);
  world.Run();
  CHECK(world.Bound() == wanted);
}

TEST_CASE("the pods that are left of a Job that has stopped do not start") {
  const auto [spec, status, message] = GENERATE(table<std::string, std::string, std::string>({
      {R"({"parallelism":4,"suspend":true})", "{}", "is suspended"},
      {R"({"parallelism":0})", "{}", "wants no pods"},
      {R"({"parallelism":4})", R"({"conditions":[{"type":"FailureTarget","status":"True"}]})", "has failed"},
  }));
  World world;
  PutHosts(world, 4);
  world.Put(OwnerOf(kJobs, "job", spec).Status(status));
  world.PutMany(4, "p", Sized(JobPod(), 4));
  world.Run();
  CHECK(world.Pod("p-0").message == Cat("gang default/job: Job \"job\" ", message));
}

TEST_CASE("a started run waits for the pods that its owner will make, and without one only for a moment") {
  const bool has_owner = GENERATE(true, false);
  World world;
  PutHosts(world, 3);
  if (has_owner) world.Put(OwnerOf(kJobs, "job", R"({"parallelism":3,"completions":3})"));
  world.PutMany(3, "p", Sized(JobPod(), 3));
  world.Run();
  world.DeletePod("p-1");
  world.DeletePod("p-2");
  world.Put(Sized(JobPod(), 3).Named("next"));
  world.Run(3s);
  CHECK(world.Bound("next") == 0);
  world.Run(1min);
  CHECK(world.Bound("next") == (has_owner ? 0 : 1));
}

TEST_CASE("a size counts on the owner, whether that is seen before its pods or after") {
  const std::string key = GENERATE("muster.sched/min-count", "scheduling.volcano.sh/group-min-member",
                                   "kai.scheduler/batch-min-member");
  const bool on_cron_job = GENERATE(false, true);
  const bool pods_first = GENERATE(false, true);
  CAPTURE(key, on_cron_job, pods_first);
  World world;
  PutHosts(world, 2);
  world.Run();
  if (pods_first) {
    world.Inject(
        [](const ApiRequest& request) { return sim::Fault{.delay = request.type == &kJobs ? 20s : 0s}; });
    world.PutMany(3, "p", CreatedNow(world, JobPod()));
    world.Run(10s);
    CHECK_THAT(world.Pod("p-0").message, HasSubstring("waiting to read its Job \"job\""));
  }
  Builder job = Owned(OwnerOf(kJobs, "job", R"({"parallelism":3})"), "CronJob", "cron");
  Builder cron_job = OwnerOf(kCronJobs, "cron", "{}");
  (on_cron_job ? cron_job : job).Annotations({{key, "3"}});
  world.Put(cron_job);
  world.Put(job);
  if (!pods_first) world.PutMany(3, "p", CreatedNow(world, JobPod()));
  world.Run(20s);
  CHECK_THAT(world.Pod("p-0").message, HasSubstring("gang default/job: 2 of 3 fit"));
  world.Restart();
  world.Run();
  CHECK(world.Bound() == 0);
}

TEST_CASE("a pod whose owner does not exist goes on, and one whose owner has a misspelt mark says so") {
  World world;
  PutHosts(world, 2);
  world.Put(OwnerOf(kJobs, "typo", "{}").Annotations({{"muster.sched/mincount", "2"}}));
  world.Put(CreatedNow(world, JobPod("gone")).Named("orphan"));
  world.Put(JobPod("typo").Named("p"));
  world.Run();
  CHECK(world.Bound() == 1);
  CHECK(world.Events("orphan").size() == 1);
  CHECK_THAT(world.Pod("p").message, HasSubstring("its owner's annotation \"muster.sched/mincount\" is "
                                                  "unknown; did you mean \"muster.sched/min-count\""));
}

TEST_CASE("a Deployment is one gang across its ReplicaSets") {
  const bool old_pods_fit = GENERATE(true, false);
  World world;
  PutHosts(world, 4);
  world.Put(Sized(OwnerOf(kDeployments, "d", R"({"replicas":4})"), 4));
  PutRevision(world, "old", 1, 4);
  Builder old = Owned(Gpus(""), "ReplicaSet", "old");
  world.PutMany(4, "old", old_pods_fit ? old : old.Spec(R"({"nodeSelector":{"no":"such"}})"));
  world.Run();
  REQUIRE(world.Bound() == (old_pods_fit ? 4 : 0));
  PutRevision(world, "old", 1, 3);
  PutRevision(world, "new", 2, 2);
  world.DeletePod("old-3");
  world.PutMany(2, "new", Owned(Gpus(""), "ReplicaSet", "new"));
  world.Run(old_pods_fit ? 1s : 15s);
  CHECK(world.Bound("new") == (old_pods_fit ? 1 : 2));
  CHECK(FreeHosts(world) == 0);
}

TEST_CASE("a rollout to a smaller size goes on, although the old pods state the larger") {
  World world;
  PutHosts(world, 4);
  world.Put(OwnerOf(kDeployments, "d", R"({"replicas":4})"));
  PutRevision(world, "old", 1, 3);
  PutRevision(world, "new", 2, 2);
  world.PutMany(3, "old", Sized(Owned(Gpus(""), "ReplicaSet", "old"), 8));
  world.PutMany(2, "new", Sized(Owned(Gpus(""), "ReplicaSet", "new"), 4));
  world.Run(15s);
  CHECK(world.Bound() == 4);
}

TEST_CASE("a StatefulSet rolls past old pods that find no node, if it will replace them all") {
  const auto [strategy, hosts, bound] = GENERATE(table<std::string, int, int>({
      {"{}", 3, 1},
      {"{}", 2, 0},
      {R"({"type":"OnDelete"})", 3, 0},
      {R"({"rollingUpdate":{"partition":1}})", 3, 0},
  }));
  CAPTURE(strategy, hosts);
  World world;
  PutHosts(world, hosts);
  world.Put(
      OwnerOf(kStatefulSets, "s",
              Cat(R"({"replicas":3,"podManagementPolicy":"Parallel","updateStrategy":)", strategy, "}")));
  const auto member = [](int index, const std::string& revision) -> Builder {
    return Sized(StatefulPod(index), 3).Labels({{"controller-revision-hash", revision}});
  };
  for (const int index : {0, 1}) world.Put(member(index, "old").Spec(R"({"nodeSelector":{"no":"such"}})"));
  world.Put(member(2, "new"));
  world.Run(15s);
  REQUIRE(world.Bound() == bound);
  if (bound == 0) return;
  for (const int index : {1, 0}) {
    CHECK(FreeHosts(world) == 0);
    world.DeletePod(Cat("s-", index));
    world.Run(100ms);
    world.Put(member(index, "new"));
    world.Run(15s);
    CHECK(world.Bound() == 3 - index);
  }
}

TEST_CASE("minResources stands for no pod that a Job has done with") {
  World world;
  PutHosts(world, 1);
  world.Put(OwnerOf(kJobs, "job", R"({"parallelism":4,"completions":4})").Status(R"({"succeeded":3})"));
  world.Put(Builder(kCoschedulingGroups, "default", "g")
                .Spec(R"({"minMember":4,"minResources":{"nvidia.com/gpu":"32"}})"));
  world.Put(JobPod().Named("last").Labels({{"scheduling.x-k8s.io/pod-group", "g"}}));
  world.Run();
  CHECK(world.Bound() == 1);
}

TEST_CASE("a named gang waits for an owner that is to come, or that has no pods yet") {
  const auto member = [](const std::string& job) -> Builder { return JobPod(job).Gang("j", 4); };
  const auto job = [](const std::string& name) -> Builder {
    return OwnerOf(kJobs, name,
                   Cat(R"({"parallelism":2,"completions":2,"template":)", GpuTemplate(GangMetadata(4)), "}"));
  };
  World world;
  PutHosts(world, 4);
  SECTION("at its start") { world.Put(job("a")); }
  SECTION("after it was evicted") {
    for (const char* name : {"a", "b"}) world.Put(job(name).Status(R"({"failed":2})"));
  }
  world.PutMany(2, "a", member("a"));
  world.Run(1min);
  CHECK(world.Pod("a-0").message == "gang default/j: 2 of 4 members exist");
  world.Put(job("b"));
  world.PutMany(2, "b", member("b"));
  world.Run();
  CHECK(world.Bound() == 4);
}

TEST_CASE("runs that share a gang's name start whole and apart, each in a rack of its own") {
  const auto member = [](const std::string& job) -> Builder {
    return JobPod(job).Gang("nightly", 2).Annotations({{"muster.sched/required-topology", "rack"}});
  };
  const auto put_node = [](World& world, const std::string& name, const std::string& rack) {
    world.Put(MakeNode(name, {{"nvidia.com/gpu", "8"}}).Labels({{"rack", rack}}));
  };
  World world;
  for (const char* name : {"a-0", "a-1", "a-2"}) put_node(world, name, "a");
  world.PutMany(2, "monday", member("monday"));
  world.Run();
  for (const char* name : {"tuesday-0", "tuesday-1"}) {
    world.Put(member("tuesday").Named(name));
    world.Run();
    CHECK(world.Bound("tuesday") == 0);
  }
  for (const char* name : {"b-0", "b-1"}) put_node(world, name, "b");
  world.Run();
  CHECK(world.Bound("tuesday") == 2);
}

TEST_CASE("the groups of LeaderWorkerSets stay whole in a larger gang, which starts with one of each set") {
  World world;
  const auto put_hosts = [&](int count) {
    for (int i = 0; i < count; ++i)
      world.Put(MakeNode(Cat("n-", i), {{"nvidia.com/gpu", "8"}}).Labels({{"rack", "a"}}));
  };
  put_hosts(5);
  const auto put_group = [&](const std::string& set, int group) {
    for (int index = 0; index < 2; ++index) {
      world.Put(Gpus(Cat(set, "-", group, "-", index))
                    .Gang("pd", 4)
                    .Labels({{"leaderworkerset.sigs.k8s.io/name", set},
                             {"leaderworkerset.sigs.k8s.io/group-key", Cat(set, group)},
                             {"leaderworkerset.sigs.k8s.io/worker-index", Cat(index)}})
                    .Annotations({{"leaderworkerset.sigs.k8s.io/size", "2"},
                                  {"muster.sched/required-topology", "rack"}}));
    }
  };
  for (int group = 0; group < 3; ++group) put_group("decode", group);
  put_group("prefill", 0);
  world.Run();
  CHECK(world.Bound("prefill") == 2);
  CHECK(world.Bound("decode") == 2);
  CHECK_THAT(world.Pod("decode-2-0").message,
             HasSubstring(
                 "has no room for a further group of pods in a, the rack of its 4 bound members; it fits 1"));
  put_hosts(7);
  world.Run();
  CHECK(world.Bound("decode") == 4);
}

TEST_CASE("a Volcano Job's task with dependsOn has its room held") {
  World world;
  PutHosts(world, 2);
  world.Put(OwnerOf(
      kVolcanoJobs, "v",
      Cat(R"({"minAvailable":3,"tasks":[{"name":"a","replicas":1},{"name":"b","replicas":2,"dependsOn":{"name":["a"]},"template":)",
          GpuTemplate(), "}]}")));
  world.Put(Builder(kVolcanoGroups, "default", "v").Spec(R"({"minMember":3,"minTaskMember":{"a":1,"b":2}})"));
  world.Put(
      Gpus("a")
          .Annotations({{"scheduling.k8s.io/group-name", "v"}, {"volcano.sh/task-spec", "a"}})
          .Json(
              R"({"metadata":{"ownerReferences":[{"apiVersion":"batch.volcano.sh/v1alpha1","kind":"Job","name":"v","uid":"uid-v","controller":true}]}})"));
  world.Run();
  CHECK(world.Pod("a").reason == "Unschedulable");
  PutHosts(world, 4);
  world.Run();
  CHECK(world.Bound() == 1);
  CHECK(FreeHosts(world) == 1);
}

}  // namespace muster::test
