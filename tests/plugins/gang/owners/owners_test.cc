#include "proto/kinds/kinds.h"
#include "tests/plugins/gang/jobs.h"

namespace muster::test {
namespace {

// Racks a, b and so on, with so many hosts each, named a-0, a-1.
void PutRacks(World& world, std::initializer_list<int> sizes) {
  std::string rack = "a";
  for (const int size : sizes) {
    for (int i = 0; i < size; ++i)
      world.Put(
          MakeNode(Cat(rack, "-", i), {{"cpu", "64"}, {"nvidia.com/gpu", "8"}}).Labels({{"rack", rack}}));
    ++rack[0];
  }
}

Builder InMpiJob(Builder pod, const std::string& role) {
  return pod.Labels({{"training.kubeflow.org/operator-name", "mpi-operator"},
                     {"training.kubeflow.org/job-name", "m"},
                     {"training.kubeflow.org/job-role", role},
                     {"scheduling.x-k8s.io/pod-group", "m"}});
}

Builder InSpark(Builder pod, const std::string& application, const std::string& role) {
  return pod.Labels({{"spark-role", role},
                     {"sparkoperator.k8s.io/app-name", application},
                     {"scheduling.x-k8s.io/pod-group", application}});
}

void PutSparkDriver(World& world, const std::string& application, const std::string& min_resources) {
  world.Put(Builder(kCoschedulingGroups, "default", application)
                .Spec(Cat(R"({"minMember":1,"minResources":)", min_resources, "}")));
  world.Put(InSpark(Cpus(Cat("driver-", application)), application, "driver"));
}

}  // namespace

TEST_CASE("a leader without GPUs holds them for its workers") {
  const bool with_volcano = GENERATE(false, true);
  World world;
  PutHosts(world, 1);
  PutLeaderWorkerSet(world, "LeaderReady");
  world.Put(Builder(kVolcanoGroups, "default", "v")
                .Spec(R"({"minMember":1,"minResources":{"cpu":"1","nvidia.com/gpu":"16"}})"));
  const auto put = [&](int index) {
    Builder pod = LeaderWorkerPod(index);
    world.Put(with_volcano ? pod.Annotations({{"scheduling.k8s.io/group-name", "v"}}) : pod);
    world.Run();
  };
  put(0);
  CHECK_THAT(world.Pod("l-0-0").message, HasSubstring("short of 8 nvidia.com/gpu"));
  PutHosts(world, 2);
  world.Put(Gpus("lone"));
  world.Run();
  CHECK(world.Bound("l-") == 1);
  put(1);
  CHECK(world.Bound("l-") == 2);
  put(2);
  CHECK(world.Bound("l-") == 3);
  CHECK(world.Bound("lone") == 0);
}

TEST_CASE("an exclusive leader goes to the one domain that has room for its workers") {
  const int roomy = GENERATE(0, 1, 2);
  World world;
  PutRacks(world, {roomy == 0 ? 2 : 1, roomy == 1 ? 2 : 1, roomy == 2 ? 2 : 1});
  PutLeaderWorkerSet(world, "LeaderCreated");
  world.Put(LeaderWorkerPod(0).Annotations({{"leaderworkerset.sigs.k8s.io/exclusive-topology", "rack"}}));
  world.Run();
  CHECK(world.Pod("l-0-0").node.substr(0, 1) == std::string(1, "abc"[roomy]));
  CHECK(FreeHosts(world) == 2);
}

TEST_CASE("the first pod of each exclusive Job of a JobSet gets a domain with room for the others") {
  const bool readable = GENERATE(true, false);
  const std::string exclusive = "alpha.jobset.sigs.k8s.io/exclusive-topology";
  World world;
  world.server().SetServed(kJobSets, readable);
  PutRacks(world, {1, 2, 1});
  world.Put(
      Builder(kJobSets, "default", "j")
          .Annotations({{exclusive, "rack"}})
          .Spec(Cat(R"({"replicatedJobs":[)", ReplicatedJob("w", 2, 2, GpuTemplate(GangMetadata(4))), "]}")));
  const auto member = [&](int job, int index) -> Builder {
    return InJobSet(Gpus(""), "w", job, index).Gang("j", 4).Annotations({{exclusive, "rack"}});
  };
  for (const int job : {0, 1}) {
    const auto rule = [&](const std::string& op) {
      return Cat(
          R"({"requiredDuringSchedulingIgnoredDuringExecution":[{"topologyKey":"rack","labelSelector":{"matchExpressions":[)",
          R"({"key":"jobset.sigs.k8s.io/job-key","operator":"Exists"},)",
          R"({"key":"jobset.sigs.k8s.io/job-key","operator":")", op, R"(","values":["w)", job, "\"]}]}}]}");
    };
    world.Put(member(job, 0).Spec(
        Cat(R"({"affinity":{"podAffinity":)", rule("In"), R"(,"podAntiAffinity":)", rule("NotIn"), "}}")));
  }
  world.Run(15s);
  CHECK(world.Pod("w-0-0").reason == "Unschedulable");
  PutRacks(world, {1, 2, 1, 2});
  world.Run(15s);
  REQUIRE(world.Bound() == 2);
  CHECK(FreeHosts(world) == 2);
  for (const int job : {0, 1})
    world.Put(member(job, 1).Spec(
        Cat(R"({"nodeSelector":{"rack":")", world.Pod(Cat("w-", job, "-0")).node.substr(0, 1), "\"}}")));
  world.Run();
  CHECK(world.Bound() == 4);
}

TEST_CASE("a JobSet's later Jobs have their room from the first on, and over the gap between them") {
  World world;
  PutHosts(world, 1);
  world.Put(
      Builder(kJobSets, "default", "j")
          .Spec(Cat(R"({"replicatedJobs":[)", ReplicatedJob("init", 1, 1, CpuTemplate(GangMetadata(3))), ",",
                    ReplicatedJob("outsider", 1, 5, GpuTemplate(),
                                  R"(,"dependsOn":[{"name":"init","status":"Ready"}])"),
                    ",",
                    ReplicatedJob("train", 1, 2, GpuTemplate(GangMetadata(3)),
                                  R"(,"dependsOn":[{"name":"init","status":"Complete"}])"),
                    "]}")));
  world.Put(InJobSet(Cpus(""), "init", 0, 0).Gang("j", 3));
  world.Run();
  CHECK(world.Bound() == 0);
  PutHosts(world, 2);
  world.Put(Gpus("lone"));
  world.Run();
  CHECK(world.Bound("init") == 1);

  Succeed(world, "init-0-0");
  world.Run(20s);
  CHECK(world.Bound("lone") == 0);
  for (int i = 0; i < 2; ++i) {
    world.Put(InJobSet(Gpus(""), "train", 0, i).Gang("j", 3));
    world.Run();
    CHECK(world.Bound("train") == 2 * i);
  }
  CHECK(world.Bound("lone") == 0);
}

TEST_CASE("a Job that starts once another is complete does not need room beside it") {
  const std::string status = GENERATE("Complete", "Ready");
  World world;
  PutHosts(world, 1);
  const std::string pod = GpuTemplate(GangMetadata(2));
  world.Put(Builder(kJobSets, "default", "j")
                .Spec(Cat(R"({"replicatedJobs":[)", ReplicatedJob("a", 1, 1, pod), ",",
                          ReplicatedJob("b", 1, 1, pod,
                                        Cat(R"(,"dependsOn":[{"name":"a","status":")", status, "\"}]")),
                          "]}")));
  world.Put(InJobSet(Gpus(""), "a", 0, 0).Gang("j", 2));
  world.Run();
  CHECK(world.Bound() == (status == "Complete" ? 1 : 0));
  if (status != "Complete") return;

  world.Put(Gpus("lone"));
  world.Run();
  Succeed(world, "a-0-0");
  world.Run(20s);
  CHECK_THAT(world.Pod("lone").message, HasSubstring("gang default/j"));
  const bool comes = GENERATE(true, false);
  if (comes) world.Put(InJobSet(Gpus(""), "b", 0, 0).Gang("j", 2));
  world.Run(1min);
  CHECK(world.Bound(comes ? "b-" : "lone") == 1);
}

TEST_CASE("each pod of a stage passes its room to the next stage as it ends") {
  World world;
  constexpr int kJobsInStage = 300;
  PutHosts(world, kJobsInStage);
  const std::string pod = GpuTemplate(GangMetadata(kJobsInStage));
  PutJobSet(world,
            {ReplicatedJob("a", kJobsInStage, 1, pod), ReplicatedJob("b", kJobsInStage, 1, pod, After("a"))});
  for (int job = 0; job < kJobsInStage; ++job)
    world.Put(InJobSet(Gpus("").Gang("j", kJobsInStage), "a", job, 0));
  world.Run();
  world.Put(Gpus("other"));
  world.Run();
  REQUIRE(world.Bound() == kJobsInStage);
  // So large a gang is not assessed again at once, and the waiting pod is woken first.
  for (int job = 0; job < 10; ++job) {
    Succeed(world, Cat("a-", job, "-0"));
    world.Run(1ms);
  }
  world.Run();
  CHECK(world.Bound("other") == 0);
}

TEST_CASE("an MPI launcher that is created last has its room held") {
  const std::string policy = GENERATE("WaitForWorkersReady", "AtStartup", "hidden");
  CAPTURE(policy);
  World world;
  world.server().SetServed(kMpiJobs, policy != "hidden");
  world.PutNodes(2, {{"cpu", "1"}, {"nvidia.com/gpu", "8"}});
  world.Put(Builder(kCoschedulingGroups, "default", "m")
                .Spec(R"({"minMember":3,"minResources":{"cpu":"1","nvidia.com/gpu":"16"}})"));
  world.Put(Builder(kMpiJobs, "default", "m")
                .Spec(Cat(R"({"launcherCreationPolicy":")", policy,
                          R"(","mpiReplicaSpecs":{"Worker":{"replicas":2},"Launcher":{"template":)",
                          CpuTemplate(), "}}}")));
  world.PutMany(1, "worker", InMpiJob(Gpus(""), "worker"));
  world.Run(1min);
  CHECK(world.Bound() == 0);
  world.Put(InMpiJob(Gpus("worker-1"), "worker"));
  world.Run(15s);
  CHECK(world.Bound() == (policy == "AtStartup" ? 0 : 2));
  if (policy != "AtStartup") {
    world.PutMany(2, "lone", Cpus(""));
    world.Run();
    CHECK(world.Bound("lone") == 1);
  }
  world.Put(InMpiJob(Cpus("launcher"), "launcher"));
  world.Run();
  CHECK(world.Bound("worker") + world.Bound("launcher") == 3);
}

TEST_CASE("a Spark driver waits while SparkApplications keep failing") {
  World world;
  world.server().SetServed(kSparkApplications, false, "requests keep failing: 500");
  world.PutNodes(2, {{"cpu", "9"}, {"memory", "64Gi"}});
  world.Put(Builder(kSparkApplications, "default", "a").Spec(R"({"executor":{"instances":8,"cores":1}})"));
  world.Put(Builder(kCoschedulingGroups, "default", "a").Spec(R"({"minMember":9})"));
  world.Put(InSpark(Cpus("driver-a"), "a", "driver"));
  world.Run(1min);
  CHECK(world.Pod("driver-a").reason == "WaitingForGang");
  CHECK_THAT(world.Pod("driver-a").message, HasSubstring("cannot be read: requests keep failing: 500"));
  world.server().SetServed(kSparkApplications, true);
  world.Run();
  CHECK(world.Bound() == 1);
}

TEST_CASE("of ten Spark drivers with room for two applications, two bind and their executors fit") {
  const bool readable = GENERATE(true, false);
  const int cores = GENERATE(1, 4);
  CAPTURE(readable, cores);
  World world;
  world.server().SetServed(kSparkApplications, readable);
  world.PutNodes(2, {{"cpu", "9"}, {"memory", "64Gi"}});
  for (int i = 0; i < 10; ++i) {
    world.Put(Builder(kSparkApplications, "default", Cat(i))
                  .Spec(Cat(R"({"executor":{"instances":)", 8 / cores, R"(,"cores":)", cores, "}}")));
    PutSparkDriver(world, Cat(i), R"({"cpu":"9"})");
  }
  world.Run();
  REQUIRE(world.Bound() == 2);
  for (int executor = 0; executor < 8 / cores; ++executor) {
    for (int i = 0; i < 10; ++i) {
      if (world.Bound(Cat("driver-", i)) == 1)
        world.Put(InSpark(Cpus(Cat("executor-", i, "-", executor), Cat(cores)), Cat(i), "executor"));
    }
    world.Run();
    CHECK(world.Bound("executor") == 2 * (executor + 1));
  }
  CHECK(world.Bound("driver") == 2);
}

TEST_CASE("a Spark application gives the memory and GPUs that minResources leaves out") {
  const auto [settings, mebibytes] = GENERATE(table<std::string, int>({
      {R"({"type":"Scala"})", 11264},
      {R"({"type":"Python"})", 14336},
      {R"({"type":"Python","memoryOverheadFactor":"0.25"})", 12800},
      {R"({"memoryOverheadFactor":"nan"})", 11264},
      {R"({"memoryOverheadFactor":"0"})", 10624},
      {R"({"sparkConf":{"spark.kubernetes.memoryOverheadFactor":"1.0"}})", 20480},
      {R"({"memoryOverheadFactor":"1","sparkConf":{"spark.executor.memoryOverheadFactor":"0.5"}})", 15360},
      {R"({"sparkConf":{"spark.executor.memoryOverhead":"2g"}})", 12288},
      {R"({"type":"Python","executor":{"memoryOverhead":"100"},"sparkConf":{"spark.executor.pyspark.memory":"1g"}})",
       11364},
      {R"({"sparkConf":{"spark.memory.offHeap.enabled":"true","spark.memory.offHeap.size":"2097152"}})",
       11266},
  }));
  const int bound = GENERATE(1, 0);
  CAPTURE(settings);
  World world;
  world.Put(MakeNode(
      "n", {{"cpu", "64"}, {"memory", Cat((2 * mebibytes) - 1 + bound, "Mi")}, {"nvidia.com/gpu", "8"}}));
  world.Put(
      Builder(kSparkApplications, "default", "a")
          .Spec(R"({"executor":{"instances":2,"memory":"10g","gpu":{"name":"nvidia.com/gpu","quantity":1}}})")
          .Spec(settings));
  PutSparkDriver(world, "a", R"({"cpu":"3"})");
  world.Run();
  CHECK(world.Bound() == bound);
  CHECK(FreeHosts(world) == 1 - bound);
}

TEST_CASE(
    "an application that has had its executors holds nothing for those it lets go, and is not released") {
  World world(GangArgsOf("releaseTimeout: 1m"));
  PutHosts(world, 1);
  PutSparkDriver(world, "a", R"({"cpu":"1","nvidia.com/gpu":"8","count/pods":"2","pods":"2"})");
  world.Run();
  CHECK(FreeHosts(world) == 0);
  world.Put(Owned(InSpark(Gpus("executor"), "a", "executor"), "Pod", "driver-a"));
  world.Run();
  CHECK(world.Bound() == 2);
  world.DeletePod("executor");
  world.Run();
  CHECK(FreeHosts(world) == 1);
  world.Run(1h);
  CHECK(world.Events("driver-a").size() == 1);
}

TEST_CASE("an application that ends without having used its minResources frees that room at once") {
  World world;
  PutHosts(world, 1);
  PutSparkDriver(world, "a", R"({"cpu":"1","nvidia.com/gpu":"8"})");
  world.Run();
  REQUIRE(FreeHosts(world) == 0);
  Succeed(world, "driver-a");
  world.Run();
  CHECK(FreeHosts(world) == 1);
}

TEST_CASE("devices in minResources are held on nodes that the first pod could not use") {
  World world;
  world.Put(MakeNode("cpu", {{"cpu", "4"}}).Labels({{"pool", "cpu"}}));
  world.Put(MakeNode("gpu", {{"cpu", "4"}, {"nvidia.com/gpu", "8"}})
                .Spec(R"({"taints":[{"key":"pool","value":"gpu","effect":"NoSchedule"}]})"));
  world.Put(Builder(kCoschedulingGroups, "default", "a")
                .Spec(R"({"minMember":1,"minResources":{"cpu":"5","nvidia.com/gpu":"8"}})"));
  world.Put(InSpark(Cpus("driver"), "a", "driver").Spec(R"({"nodeSelector":{"pool":"cpu"}})"));
  world.Run();
  world.Put(Gpus("lone").Spec(R"({"tolerations":[{"operator":"Exists"}]})"));
  world.Run();
  CHECK(world.Pod("driver").node == "cpu");
  CHECK(world.Bound("lone") == 0);
}

TEST_CASE(
    "a Workload's later pod set is held from its template, with its flavor's selector and tolerations") {
  const std::string kind = GENERATE("SparkApplication", "AppWrapper");
  World world;
  PutHosts(world, 1);
  const auto put_spot = [&](const std::string& name) {
    world.Put(MakeNode(name, {{"nvidia.com/gpu", "8"}})
                  .Labels({{"pool", "spot"}})
                  .Spec(R"({"taints":[{"key":"spot","effect":"NoSchedule"}]})"));
  };
  put_spot("spot-0");
  world.Put(
      Builder(kKueueFlavors, "", "spot")
          .Spec(R"({"nodeLabels":{"pool":"spot"},"tolerations":[{"key":"spot","operator":"Exists"}]})"));
  world.Put(
      Owned(Builder(kKueueWorkloads, "default", "w"), kind, "job")
          .Spec(Cat(R"({"podSets":[{"name":"driver"},{"name":"executor","count":2,"template":)",
                    GpuTemplate(), "}]}"))
          .Status(
              R"({"admission":{"podSetAssignments":[{"name":"driver"},{"name":"executor","flavors":{"nvidia.com/gpu":"spot"}}]}})"));
  world.Put(Cpus("driver")
                .Annotations({{"kueue.x-k8s.io/workload", "w"}})
                .Labels({{"kueue.x-k8s.io/podset", "driver"}}));
  world.Run();
  CHECK(world.Pod("driver").reason == (kind == "AppWrapper" ? "WaitingForGang" : "Unschedulable"));
  world.Run(10s);
  CHECK(world.Pod("driver").reason == "Unschedulable");
  // Without its flavor an executor would seem to fit on the other host.
  for (const ResourceType* version : {&kKueueFlavors, &kKueueFlavorsV1beta1})
    world.server().SetServed(*version, false, "requests keep failing: 500");
  put_spot("spot-1");
  world.Run(20s);
  CHECK_THAT(world.Pod("driver").message, HasSubstring("cannot be read: requests keep failing: 500"));
  world.server().SetServed(kKueueFlavors, true);
  world.Run();
  CHECK(world.Bound() == 1);
  CHECK(FreeHosts(world) == 1);
}

TEST_CASE("room is held on the hosts that Kueue has assigned") {
  const std::string assigned = GENERATE(
      as<std::string>(),
      R"("slices":[{"valuesPerLevel":[{"individual":{"prefix":"n-","roots":["0","2","4"]}}],"podCounts":{"universal":1}}])",
      R"("slices":[{"valuesPerLevel":[{"universal":"n-0"}],"podCounts":{"universal":1}},)"
      R"({"valuesPerLevel":[{"individual":{"roots":["n-2","n-4"]}}],"podCounts":{"individual":[1,1]}}])",
      R"("domains":[{"values":["n-0"],"count":1},{"values":["n-2"],"count":1},{"values":["n-4"],"count":1}])",
      "");
  World world;
  PutHosts(world, 6);
  if (!assigned.empty()) {
    world.Put(
        Builder(kKueueWorkloads, "default", "k")
            .Spec(R"({"podSets":[{"count":3}]})")
            .Status(Cat(
                R"({"admission":{"podSetAssignments":[{"topologyAssignment":{"levels":["kubernetes.io/hostname"],)",
                assigned, "}}]}}")));
  }
  world.Put(InKueueGroup(StatefulPod(0), 3)
                .Annotations(
                    {{"kueue.x-k8s.io/pod-group-fast-admission", "true"}, {"kueue.x-k8s.io/workload", "k"}})
                .Spec(R"({"nodeSelector":{"kubernetes.io/hostname":"n-0"}})"));
  world.Run();
  world.PutMany(6, "lone", Gpus(""));
  world.Run();
  CHECK(world.Pod("s-0").node == "n-0");
  CHECK(world.Bound("lone") == 3);
  for (int i = 0; i < 6 && !assigned.empty(); ++i) {
    CHECK(world.Pod(Cat("lone-", i)).node != "n-2");
    CHECK(world.Pod(Cat("lone-", i)).node != "n-4");
  }
}

}  // namespace muster::test
