#include "proto/kinds/operator_kinds.h"
#include "tests/plugins/gang/jobs.h"

// Owners of which Muster reads only the marks.
namespace muster::test {
namespace {

Builder MarkedJob(const ResourceType& type, const std::string& name, int size) {
  return Builder(type, "default", name)
      .Json(Cat(R"({"metadata":{"uid":"uid-)", name, "\"}}"))
      .Annotations({{"muster.sched/min-count", Cat(size)}});
}

Builder ControlledBy(Builder object, const ResourceType& type, const std::string& name) {
  return object.Json(Cat(R"({"metadata":{"ownerReferences":[{"controller":true,"apiVersion":")",
                         type.ApiVersion(), R"(","kind":")", type.kind, R"(","name":")", name,
                         R"(","uid":"uid-)", name, "\"}]}}"));
}

}  // namespace

TEST_CASE("a size on an operator's job makes its pods a gang, even if they are seen first") {
  const size_t index = GENERATE(range<size_t>(0, kKubeflowJobs.size() + 1));
  const ResourceType& type = index < kKubeflowJobs.size() ? kKubeflowJobs[index] : kRayClusters;
  CAPTURE(type.kind);
  World world;
  PutHosts(world, 2);
  world.Run();
  world.PutMany(3, "p", CreatedNow(ControlledBy(Gpus(""), type, "t"), world));
  world.Put(MarkedJob(type, "t", 3));
  world.Run();
  CHECK(world.Bound() == 0);
  CHECK(world.Pod("p-0").message.starts_with("gang default/t: 2 of 3 fit"));
  PutHosts(world, 3);
  world.Run();
  CHECK(world.Bound() == 3);
}

TEST_CASE("the pods of an operator's job do not wait for a kind that cannot be read") {
  World world;
  world.server().SetServed(kRayClusters, false, GENERATE("forbidden", ""));
  PutHosts(world, 2);
  world.PutMany(3, "p", CreatedNow(ControlledBy(Gpus(""), kRayClusters, "t"), world));
  world.Run(10ms);
  CHECK(world.Bound() == 2);
}

TEST_CASE("a size on a TrainJob holds for the stages of its JobSet") {
  World world;
  PutHosts(world, 2);
  world.Put(MarkedJob(kTrainJobs, "t", 3));
  world.Put(ControlledBy(OwnerOf(kJobSets, "j",
                                 Cat(R"({"replicatedJobs":[)", ReplicatedJob("data", 1, 1, CpuTemplate()),
                                     ",", ReplicatedJob("node", 1, 3, GpuTemplate(), After("data")), "]}")),
                         kTrainJobs, "t"));
  // Without the Job, the pod's label leads to the JobSet.
  if (GENERATE(true, false)) world.Put(ControlledBy(OwnerOf(kJobs, "data0", "{}"), kJobSets, "j"));
  world.Put(InJobSet(Cpus(""), "data", 0, 0));
  world.Run();
  CHECK(world.Bound() == 0);
  CHECK(world.Pod("data-0-0").message.starts_with("gang default/t: stage 2: 2 of 3 fit"));
  PutHosts(world, 3);
  world.Run();
  CHECK(world.Bound() == 1);
  CHECK(FreeHosts(world) == 0);
}

TEST_CASE("a RayJob's submitter is in the job's queue, but not in its gang") {
  World world(
      "pluginConfig: [{name: Queues, args: {queues: [{name: default}, {name: a, limit: {cpu: 1}}]}}]");
  PutHosts(world, 1);
  world.Put(MarkedJob(kRayJobs, "t", 3).Labels({{"muster.sched/gang", "g"}, {"muster.sched/queue", "a"}}));
  world.Put(ControlledBy(OwnerOf(kJobs, "submit", "{}"), kRayJobs, "t"));
  const bool within_limit = GENERATE(true, false);
  world.Put(Owned(Cpus("p", within_limit ? "1" : "2"), "Job", "submit"));
  world.Run();
  CHECK(world.Pod("p").reason == (within_limit ? "" : "WaitingForQuota"));
  CHECK(world.Bound() == (within_limit ? 1 : 0));
}

}  // namespace muster::test
