#include "proto/kinds/kinds.h"
#include "tests/plugins/gang/jobs.h"

namespace muster::test {
namespace {

// A launcher and three workers, of which `admitted` have quota.
Builder AdmittedWorkload(int admitted, const ResourceType& type = kKueueWorkloads) {
  return Builder(type, "default", "w")
      .Spec(Cat(R"({"podSets":[{"name":"launcher","count":1,"template":)", CpuTemplate(),
                R"(},{"name":"worker","count":3,"template":)", GpuTemplate(), "}]}"))
      .Status(
          Cat(R"({"admission":{"podSetAssignments":[{"name":"launcher","count":1},{"name":"worker","count":)",
              admitted, "}]}}"));
}

Builder OfWorkload(const Builder& pod, const std::string& set) {
  return Owned(pod, "Job", set)
      .Annotations({{"kueue.x-k8s.io/workload", "w"}})
      .Labels({{"kueue.x-k8s.io/podset", set}});
}

void PutWorkloadPods(World& world, int workers) {
  world.Put(OfWorkload(Cpus("launcher"), "launcher"));
  world.PutMany(workers, "worker", OfWorkload(Gpus(""), "worker"));
}

}  // namespace

TEST_CASE("a Kueue pod group of several roles binds whole, named by annotation or by label") {
  const bool by_label = GENERATE(false, true);
  const auto member = [&](Builder pod) -> Builder {
    if (!by_label) return InKueueGroup(pod, 3).Labels({{"kueue.x-k8s.io/pod-group-name", "outdated"}});
    return pod.Labels({{"kueue.x-k8s.io/pod-group-name", "k"}})
        .Annotations({{"kueue.x-k8s.io/pod-group-total-count", "3"}});
  };
  World world;
  PutHosts(world, 1);
  world.PutMany(2, "worker", member(Gpus("")));
  world.Run(1min);
  CHECK(world.Pod("worker-0").message == "gang default/k: 2 of 3 members exist");
  world.Put(member(Cpus("driver")));
  world.Run();
  CHECK(world.Bound() == 0);
  CHECK(world.Pod("driver").reason == "Unschedulable");
  PutHosts(world, 2);
  world.Run();
  CHECK(world.Bound() == 3);
}

TEST_CASE("a gang whose gates Kueue lifts one by one goes with the last, to the nodes that Kueue added") {
  const bool fast = GENERATE(false, true);
  World world;
  PutHosts(world, 6);
  const auto member = [&](int i) -> Builder {
    return InKueueGroup(Gpus(Cat("k-", i)), 3)
        .Annotations({{"kueue.x-k8s.io/pod-group-fast-admission", fast ? "true" : "false"}});
  };
  for (int i = 0; i < 3; ++i) world.Put(member(i).Gated());
  for (int i = 0; i < 3; ++i) {
    world.Run(1min);
    CHECK(world.Bound() == 0);
    world.Put(member(i).Spec(Cat(R"({"nodeSelector":{"kubernetes.io/hostname":"n-)", 5 - i, "\"}}")));
  }
  world.Run();
  for (int i = 0; i < 3; ++i) CHECK(world.Pod(Cat("k-", i)).node == Cat("n-", 5 - i));
}

TEST_CASE("a job that Kueue admitted is a gang of the admitted counts, in either API version") {
  const bool old = GENERATE(false, true);
  World world;
  world.server().SetServed(kKueueWorkloads, !old);
  PutHosts(world, 1);
  world.Put(AdmittedWorkload(2, old ? kKueueWorkloadsV1beta1 : kKueueWorkloads));
  PutWorkloadPods(world, 1);
  world.Run(1min);
  CHECK(world.Pod("launcher").message == "gang default/w: 2 of 3 members exist");
  PutWorkloadPods(world, 2);
  world.Run();
  CHECK(world.Bound() == 0);
  PutHosts(world, 2);
  world.Run();
  CHECK(world.Bound() == 3);
}

TEST_CASE("the pods of a Workload say why it is of no use, and other pods go on") {
  World world(GangArgsOf("releaseTimeout: 1m"));
  const auto serve = [&](bool served) {
    world.server().SetServed(kKueueWorkloads, served);
    world.server().SetServed(kKueueWorkloadsV1beta1, served);
    world.Run();
  };
  serve(false);
  PutHosts(world, 2);
  PutWorkloadPods(world, 2);
  world.Put(Cpus("lone"));
  world.Run();
  CHECK(world.Bound() == 1);
  CHECK(world.Pod("launcher").reason == "WaitingForGang");
  CHECK_THAT(world.Pod("launcher").message,
             HasSubstring("Kueue Workload \"w\" cannot be read: the cluster does not serve"));
  serve(true);
  CHECK(world.Pod("launcher").message == "gang default/w: Kueue Workload \"w\" does not exist");
  world.Put(Builder(kKueueWorkloads, "default", "w").Spec(R"({"podSets":[{"name":"worker","count":3}]})"));
  world.Run();
  CHECK(world.Pod("launcher").message == "gang default/w: Kueue Workload \"w\" is not admitted");
  world.Put(AdmittedWorkload(-1));
  world.Run();
  CHECK(world.Pod("launcher").reason == "SchedulerError");
  CHECK_THAT(world.Pod("launcher").message,
             HasSubstring("pod set \"worker\" of its Workload has the count -1"));
  world.Put(AdmittedWorkload(2));
  world.Run();
  CHECK(world.Bound() == 4);

  // It is short, and nothing says so any more.
  world.DeletePod("worker-0");
  serve(false);
  world.Run(10min);
  CHECK(world.Bound() == 3);
}

TEST_CASE("pods that Kueue counts as finished are not waited for, nor counted twice") {
  const bool still_there = GENERATE(false, true);
  World world;
  PutHosts(world, 1);
  world.Put(AdmittedWorkload(3).Status(R"({"reclaimablePods":[{"name":"worker","count":1}]})"));
  if (still_there) world.Put(OfWorkload(Gpus("done"), "worker").Status(R"({"phase":"Succeeded"})"));
  PutWorkloadPods(world, 2);
  world.Run();
  CHECK(world.Bound() == 0);
  PutHosts(world, 2);
  world.Run();
  CHECK(world.Bound() == 3);
}

TEST_CASE("an elastic job starts whole, and goes on growing if its Workloads are gone") {
  World world;
  PutHosts(world, 1);
  const auto worker = [](const std::string& name) -> Builder {
    return OfWorkload(Gpus(name), "main").Annotations({{"kueue.x-k8s.io/workload-slice-name", "w"}});
  };
  world.Put(Builder(kKueueWorkloads, "default", "w")
                .Spec(R"({"podSets":[{"count":2}]})")
                .Status(R"({"admission":{"podSetAssignments":[{"count":2}]}})"));
  world.PutMany(2, "first", worker(""));
  world.Run();
  CHECK(world.Bound() == 0);
  PutHosts(world, 3);
  world.Run();
  world.server().store().Delete(kKueueWorkloads, "default", "w");
  world.PutMany(2, "more", worker(""));
  world.Run(10s);
  CHECK(world.Bound() == 3);
}

TEST_CASE("each group of a LeaderWorkerSet is a gang, also with our annotation alone") {
  const bool annotated = GENERATE(false, true);
  World world;
  PutHosts(world, 3);
  PutLeaderWorkerSet(world, "LeaderCreated");
  const auto put = [&](int index) {
    for (const int group : {0, 1}) {
      Builder pod = LeaderWorkerPod(index, group);
      world.Put(annotated ? pod.Annotations({{"muster.sched/min-count", "3"}}) : pod);
    }
  };
  put(0);
  world.Run(1min);
  CHECK(world.Pod("l-1-0").message == "gang default/l-1: 1 of 3 members exist");
  put(1);
  put(2);
  world.Run();
  CHECK(world.Bound("l-0") == 3);
  CHECK(world.Bound("l-1") == 0);
}

TEST_CASE("the workers of an older revision do not count for a new leader") {
  World world;
  PutHosts(world, 2);
  PutLeaderWorkerSet(world, "LeaderCreated");
  const std::string revision = "leaderworkerset.sigs.k8s.io/template-revision-hash";
  world.Put(LeaderWorkerPod(1).Labels({{revision, "old"}}).On("n-0"));
  world.Put(LeaderWorkerPod(2).Labels({{revision, "old"}}).On("n-1"));
  world.Put(LeaderWorkerPod(0).Labels({{revision, "new"}}));
  world.Run();
  CHECK(world.Pod("l-0-0").message == "gang default/l-0: 1 of 3 members exist");
}

TEST_CASE("a bad size in a pod's annotation is named, and harms no other gang") {
  const std::string annotation =
      GENERATE("kueue.x-k8s.io/pod-group-total-count", "leaderworkerset.sigs.k8s.io/size");
  const std::string size = GENERATE("0", "-2", "three", "1000001", "2");
  CAPTURE(annotation, size);
  World world;
  PutHosts(world, 4);
  const auto member = [&](int i) -> Builder {
    return annotation.starts_with("kueue") ? InKueueGroup(Gpus(Cat("l-0-", i)), 3) : LeaderWorkerPod(i);
  };
  world.Put(member(0));
  world.Put(member(1));
  world.Put(member(2).Annotations({{annotation, size}}));
  world.PutMany(2, "other", Gpus("").Gang("other", 2));
  world.Run();
  CHECK(world.Bound() == 2);
  CHECK(world.Pod("l-0-0").reason == "SchedulerError");
  CHECK_THAT(
      world.Pod("l-0-0").message,
      HasSubstring(size == "2" ? Cat("members disagree on annotation ", annotation)
                               : Cat(annotation, " of pod l-0-2 is \"", size, "\"; want a whole number")));
}

TEST_CASE("of several dialects the strictest gives the size, and any the stages") {
  World world;
  PutHosts(world, 6);
  world.Put(Builder(kCoschedulingGroups, "default", "c").Spec(R"({"minMember":2})"));
  world.Put(InKueueGroup(Gpus("first"), 5)
                .Annotations({{"kueue.x-k8s.io/pod-group-fast-admission", "true"}})
                .Labels({{"scheduling.x-k8s.io/pod-group", "c"}}));
  world.Run();
  CHECK(world.Bound() == 1);
  CHECK(FreeHosts(world) == 1);
}

}  // namespace muster::test
