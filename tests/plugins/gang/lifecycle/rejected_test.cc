#include "proto/pod.pb.h"
#include "tests/plugins/gang/jobs.h"

namespace muster::test {
namespace {

Builder OfJob(const std::string& name) { return Owned(Gpus(name), "Job", "job").Gang("g", 3); }

void FailPod(World& world, const std::string& name, const std::string& reason) {
  k8s::Pod failed = *world.server().store().Get<k8s::Pod>(kPods, "default", name);
  failed.mutable_status()->set_phase("Failed");
  failed.mutable_status()->set_reason(reason);
  world.server().store().Put(kPods, failed);
}

}  // namespace

TEST_CASE("room is held for the replacement of a member that the kubelet turned away") {
  const std::string reason = GENERATE("OutOfcpu", "OutOfnvidia.com/gpu", "UnexpectedAdmissionError");
  const bool restart = GENERATE(false, true);
  World world;
  PutHosts(world, 4);
  world.PutMany(3, "g", OfJob(""));
  world.Run();
  world.Put(Gpus("theirs").On(world.Pod("g-1").node));
  FailPod(world, "g-1", reason);
  world.Run();
  if (restart) world.Restart();
  world.Put(Gpus("between"));
  world.Run();
  CHECK_THAT(world.Pod("between").message, HasSubstring("is held for gang default/g"));

  world.Put(OfJob("next"));
  world.Run();
  CHECK(world.Bound("next") == 1);
  CHECK(world.Bound("between") == 0);
}

TEST_CASE("a pod that waits already does not get the room of a member that was turned away") {
  World world;
  PutHosts(world, 3);
  world.PutMany(3, "g", OfJob("").Status(R"({"phase":"Pending"})"));
  world.Run();
  world.Put(Gpus("waiting"));
  world.Run();
  // As when the watch of failed pods is the slower one.
  k8s::Pod rejected = *world.server().store().Get<k8s::Pod>(kPods, "default", "g-1");
  world.DeletePod("g-1");
  world.Run(1s);
  rejected.mutable_status()->set_phase("Failed");
  rejected.mutable_status()->set_reason("UnexpectedAdmissionError");
  world.server().store().Put(kPods, rejected);
  world.Run(10s);
  CHECK(world.Bound("waiting") == 0);
}

TEST_CASE("no room is held for a member that failed by itself, and none for long") {
  const bool rejected = GENERATE(false, true);
  World world(GangArgsOf("holdTimeout: 1m"));
  PutHosts(world, 3);
  world.PutMany(3, "g", OfJob(""));
  world.Run();
  FailPod(world, "g-1", rejected ? "OutOfcpu" : "DeadlineExceeded");
  world.Run();
  CHECK(FreeHosts(world) == (rejected ? 0 : 1));
  world.Run(1min);
  CHECK(FreeHosts(world) == 1);
}

TEST_CASE("no room is held for a member that succeeded before its Job knew") {
  World world;
  PutHosts(world, 2);
  world.Put(OwnerOf(kJobs, "job", R"({"parallelism":2,"completions":2})"));
  world.PutMany(2, "p", Owned(Gpus(""), "Job", "job").Gang("g", 2).Status(R"({"phase":"Pending"})"));
  world.Run();
  for (const char* name : {"p-0", "p-1"}) {
    Succeed(world, name);
    world.Run(100ms);
  }
  world.Run(3s);
  CHECK(FreeHosts(world) == 2);
}

TEST_CASE("a short gang is not released while deletions are forbidden") {
  const bool forbidden = GENERATE(false, true);
  SchedulerConfig config = ProfileWith(GangArgsOf("releaseTimeout: 1m")).value();
  config.forbid_pod_deletion = forbidden;
  World world(config);
  PutHosts(world, 3);
  world.PutMany(3, "g", OfJob(""));
  world.Run();
  LoseWithNode(world, "g-1", OfJob("next"));
  world.Run(5min);
  CHECK(Exists(world, "g-0") == forbidden);
}

}  // namespace muster::test
