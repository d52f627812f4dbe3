#include "proto/kinds/kinds.h"
#include "tests/plugins/gang/jobs.h"

// Jobs of several parts, whose pods another controller links to their groups.
namespace muster::test {
namespace {

Builder OwnedByJobSet(Builder group) {
  return group.Json(
      R"({"metadata":{"ownerReferences":[{"apiVersion":"jobset.x-k8s.io/v1alpha2","kind":"JobSet","name":"j","uid":"uid-j"}]}})");
}

void PutJobSetWithUid(World& world, const std::string& replicated_jobs) {
  world.Put(OwnerOf(kJobSets, "j", Cat(R"({"replicatedJobs":[)", replicated_jobs, "]}")));
}

Builder OfMpiJob(Builder object) {
  return object.Json(
      R"({"metadata":{"ownerReferences":[{"apiVersion":"kubeflow.org/v2beta1","kind":"MPIJob","name":"m","uid":"uid-m","controller":true}]}})");
}

Builder InMpiRole(Builder pod, const std::string& role) {
  return pod.Annotations({{"muster.sched/min-count", "3"}})
      .Labels({{"training.kubeflow.org/operator-name", "mpi-operator"},
               {"training.kubeflow.org/job-name", "m"},
               {"training.kubeflow.org/job-role", role}});
}

}  // namespace

TEST_CASE("a JobSet's workers do not wait for a driver that KAI put in another group") {
  World world;
  PutHosts(world, 2);
  PutJobSetWithUid(world, Cat(ReplicatedJob("driver", 1, 1, CpuTemplate()), ",",
                              ReplicatedJob("workers", 1, 2, GpuTemplate())));
  for (const auto& [role, pods] : {std::pair("driver", 1), std::pair("workers", 2)}) {
    const std::string group = Cat("pg-j-uid-j-", role);
    world.Put(OwnedByJobSet(Builder(kKaiGroups, "default", group)).Spec(Cat(R"({"minMember":)", pods, "}")));
    for (int i = 0; i < pods; ++i)
      world.Put(
          InJobSet(pods == 1 ? Cpus("") : Gpus(""), role, 0, i).Annotations({{"pod-group-name", group}}));
    world.Run();
    CHECK(world.Bound(role) == pods);
  }
}

TEST_CASE("a Job's last pod does not wait for a sibling Job that Volcano put in another group") {
  World world;
  PutHosts(world, 1);
  PutJobSetWithUid(world,
                   R"({"name":"w","replicas":2,"template":{"spec":{"parallelism":2,"completions":2}}})");
  world.Put(OwnerOf(kJobs, "j-w-0", R"({"parallelism":2,"completions":2})").Status(R"({"succeeded":1})"));
  world.Put(Builder(kVolcanoGroups, "default", "podgroup-uid-w0").Spec(R"({"minMember":2})"));
  world.Put(InJobSet(Gpus(""), "w", 0, 1).Annotations({{"scheduling.k8s.io/group-name", "podgroup-uid-w0"}}));
  world.Run();
  CHECK(world.Bound() == 1);
}

TEST_CASE("a JobSet whose sizes are all in KAI's subgroups has its stages checked and held") {
  const std::string status = GENERATE("Complete", "Ready");
  CAPTURE(status);
  World world;
  PutHosts(world, 1);
  PutJobSetWithUid(world, Cat(ReplicatedJob("a", 1, 1, CpuTemplate()), ",",
                              ReplicatedJob("b", 1, 2, GpuTemplate(), After("a", status))));
  world.Put(
      OwnedByJobSet(Builder(kKaiGroups, "default", "pg")).Spec(R"({"minMember":0,"minSubGroup":2,"subGroups":[
      {"name":"a","minSubGroup":1},{"name":"a-replica-0","parent":"a","minMember":1},
      {"name":"b","minSubGroup":1},{"name":"b-replica-0","parent":"b","minMember":2}]})"));
  const auto put = [&](const Builder& pod, const std::string& role, int index) {
    world.Put(InJobSet(pod, role, 0, index)
                  .Annotations({{"pod-group-name", "pg"}})
                  .Labels({{"kai.scheduler/subgroup-name", Cat(role, "-replica-0")}}));
  };
  put(Cpus(""), "a", 0);
  world.Run();
  CHECK(world.Pod("a-0-0").reason == "Unschedulable");
  PutHosts(world, 2);
  world.Run();
  CHECK(world.Bound() == 1);
  CHECK(FreeHosts(world) == 0);
  if (status == "Complete") Succeed(world, "a-0-0");
  for (const int index : {0, 1}) put(Gpus(""), "b", index);
  world.Run();
  CHECK(world.Bound("b-") == 2);
}

TEST_CASE("a JobSet's launcher that comes last is in a minimum that its workers would fill") {
  World world;
  PutHosts(world, 2);
  const std::string pod = GpuTemplate(GangMetadata(2));
  PutJobSet(world,
            {ReplicatedJob("w", 1, 2, pod), ReplicatedJob("launcher", 1, 1, pod, After("w", "Ready"))});
  for (const int index : {0, 1}) world.Put(InJobSet(Gpus(""), "w", 0, index).Gang("j", 2));
  world.Run();
  CHECK(world.Bound() == 1);
  CHECK(FreeHosts(world) == 0);
  CHECK_THAT(world.Pod("w-0-1").message, HasSubstring("Insufficient nvidia.com/gpu"));
  PutHosts(world, 3);
  world.Run();
  CHECK(world.Bound() == 2);
}

TEST_CASE("a size on both templates of an MPIJob makes one gang, which ends with the job") {
  World world;
  PutHosts(world, 2);
  Builder job = OwnerOf(kMpiJobs, "m",
                        Cat(R"({"mpiReplicaSpecs":{"Worker":{"replicas":2},"Launcher":{"template":)",
                            CpuTemplate(R"({"annotations":{"muster.sched/min-count":"3"}})"), "}}}"));
  world.Put(job);
  world.PutMany(2, "worker", InMpiRole(OfMpiJob(Gpus("")), "worker"));
  world.Run(1min);
  CHECK(world.Bound() == 0);
  world.Put(OfMpiJob(OwnerOf(kJobs, "m-launcher", "{}")));
  world.Put(InMpiRole(Owned(Cpus("launcher"), "Job", "m-launcher"), "launcher"));
  world.Run();
  CHECK(world.Bound() == 3);

  const size_t events = world.Events("worker-0").size();
  Succeed(world, "launcher");
  world.Put(job.Status(R"({"conditions":[{"type":"Succeeded","status":"True"}]})"));
  world.Run(1h);
  CHECK(world.Events("worker-0").size() == events);
}

TEST_CASE("a leader of an earlier revision does not wait for room for the new template's workers") {
  const std::string revision = GENERATE("old", "new");
  World world;
  PutHosts(world, 1);
  PutLeaderWorkerSet(world, "LeaderReady");
  world.Put(OwnerOf(
      kStatefulSets, "l",
      R"({"template":{"metadata":{"labels":{"leaderworkerset.sigs.k8s.io/template-revision-hash":"new"}}}})"));
  world.Put(LeaderWorkerPod(0).Labels({{"leaderworkerset.sigs.k8s.io/template-revision-hash", revision}}));
  world.Run(1min);
  CHECK(world.Bound() == (revision == "old" ? 1 : 0));
}

}  // namespace muster::test
