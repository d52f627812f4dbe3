#include "proto/codec/json.h"
#include "tests/plugins/consolidation/moving_cluster.h"
#include "tests/plugins/gang/jobs.h"
#include "tests/plugins/queues/shared_cluster.h"
#include "tests/plugins/reservation/planning.h"
#include "tests/support/kueue.h"

namespace muster::test {
namespace {

struct KueueCluster : PlanningCluster {
  using PlanningCluster::PlanningCluster;

  std::string StateOf(const std::string& job, const std::vector<std::string>& pod_sets,
                      const std::string& assignment = "") {
    kueue.Create(job, pod_sets);
    kueue.Reserve(job, assignment);
    world.Run(3s);
    return kueue.State(job);
  }

  FakeKueue kueue{world};
};

std::string MainSet(int count, const std::string& metadata = "{}", const std::string& spec = "") {
  return PodSetJson("main", count, WorkloadTemplate(8, metadata, spec));
}

std::string RequiringRack() {
  return Cat(R"({"annotations":{"muster.sched/required-topology":")", kRackKey, "\"}}");
}

}  // namespace

TEST_CASE("only the AdmissionChecks of Muster's controller become active") {
  KueueCluster cluster(1);
  cluster.world.Put(Builder(kKueueChecks, "", "other").Spec(R"({"controllerName":"example.com/other"})"));
  cluster.world.Run();
  const auto conditions = [&](const char* name) {
    return cluster.world.server()
        .store()
        .Get<k8s::KueueAdmissionCheck>(kKueueChecks, "", name)
        ->status()
        .conditions();
  };
  REQUIRE(conditions("fits").size() == 1);
  CHECK(Cat(conditions("fits")[0].type(), "=", conditions("fits")[0].status()) == "Active=True");
  CHECK(conditions("other").empty());
}

TEST_CASE("a Workload that fits is promised its room, against every priority and across a restart") {
  KueueCluster cluster(3);
  cluster.kueue.Submit("a", 2);
  REQUIRE(cluster.kueue.State("a") == "Ready");
  const std::string promise = cluster.kueue.Check("a").message();
  CHECK_THAT(promise, HasSubstring("Room is held for 2 pods. (nodes: v=1 main:n-"));
  cluster.world.PutMany(2, "urgent", GpuPod("", 1000, 8));
  if (GENERATE(false, true)) cluster.world.Restart();
  cluster.kueue.Submit("b", 1);
  CHECK(cluster.world.Bound("urgent") == 1);
  CHECK(cluster.kueue.State("b") == "Retry");
  CHECK(cluster.kueue.Check("a").message() == promise);
  // No pod stands for the Workload, so nothing is written about one.
  CHECK(cluster.world.server().store().List(kPods).size() == 2);

  cluster.kueue.Admit("a", 2, Gpus(""));
  cluster.world.Run();
  CHECK(cluster.world.Bound("a-") == 2);
  CHECK(cluster.kueue.Check("a").message() == "Its pods have their nodes.");
  cluster.world.DeletePod("a-0");
  cluster.world.Restart();
  cluster.world.Run();
  CHECK(cluster.world.Bound("urgent") == 2);
}

TEST_CASE("a new leader keeps promises that another order of placing could not") {
  KueueCluster cluster(2);
  for (const auto& [job, gpus] : {std::pair("z", 5), std::pair("y", 5), std::pair("b", 3), std::pair("a", 3)})
    REQUIRE(cluster.StateOf(job, {PodSetJson("main", 1, WorkloadTemplate(gpus))}) == "Ready");
  cluster.world.Restart();
  cluster.world.Run(10s);
  for (const char* job : {"a", "b", "y", "z"}) CHECK(cluster.kueue.State(job) == "Ready");
  CHECK_FALSE(cluster.Admits(GpuPod("", 0, 1)));
}

TEST_CASE("a Workload's hold ends with its quota, its life, or its time") {
  KueueCluster cluster(1);
  cluster.kueue.Submit("a", 1);
  cluster.Submit("waits", GpuPod("", 0, 8));
  REQUIRE(cluster.world.Bound() == 0);
  CHECK_THAT(cluster.world.Pod("waits").message, HasSubstring("held for gang default/a."));
  SECTION("eviction") { cluster.kueue.SetCondition("a", "Evicted", true); }
  SECTION("finish") { cluster.kueue.SetCondition("a", "Finished", true); }
  SECTION("deletion") { cluster.world.server().store().Delete(kKueueWorkloads, "default", "job-a"); }
  SECTION("another check's refusal") { cluster.kueue.SetOtherCheck("a", "Retry"); }
  SECTION("pods that never come") {
    cluster.world.Run(1h);
    REQUIRE(cluster.world.Bound() == 0);
    cluster.kueue.SetCondition("a", "Admitted", true);
    cluster.world.Run(15min);
    CHECK(cluster.kueue.State("a") == "Ready");
  }
  SECTION("another check that takes long") {
    cluster.kueue.SetOtherCheck("a", "Pending");
    cluster.world.Run(15min);
    CHECK(cluster.kueue.State("a") == "Pending");
  }
  cluster.world.Run(3s);
  CHECK(cluster.world.Bound("waits") == 1);
}

TEST_CASE("a Workload without room gives up its quota, for longer each time") {
  KueueCluster cluster(2);
  cluster.Start("service", GpuPod("", 0, 1), 0);
  cluster.kueue.Submit("a", 3);
  CHECK_THAT(cluster.kueue.Check("a").message(), HasSubstring("1 of 3 fit: short of 16 nvidia.com/gpu"));
  std::vector<int> delays;
  for (int i = 0; i < 7; ++i) {
    REQUIRE(cluster.kueue.State("a") == "Retry");
    delays.push_back(cluster.kueue.Check("a").requeue_after_seconds());
    cluster.kueue.Evict("a");
    cluster.world.Run(1min);
    cluster.kueue.Reserve("a");
    cluster.world.Run(3s);
  }
  CHECK(delays == std::vector{30, 60, 120, 240, 480, 600, 600});
  CHECK(cluster.Admits(GpuPod("", 0, 8)));
}

TEST_CASE("a Workload that Kueue has put into backoff with its quota is evicted as Kueue would") {
  KueueCluster cluster(1);
  cluster.kueue.Create("a", {MainSet(2)});
  cluster.kueue.SetOtherCheck("a", "Ready", R"("podSetUpdates":[{"name":"main","labels":{"a":"b"}}])");
  cluster.kueue.Reserve("a");
  cluster.world.Run(10s);
  REQUIRE(cluster.kueue.State("a") == "Retry");
  const auto stored = [&] {
    return *cluster.world.server().store().Get<k8s::KueueWorkload>(kKueueWorkloads, "default", "job-a");
  };
  k8s::KueueWorkload noted = stored();
  noted.mutable_status()->mutable_requeue_state()->mutable_requeue_at()->set_seconds(
      absl::ToUnixSeconds(cluster.world.loop().WallNow()) + 20);
  cluster.world.server().store().Put(kKueueWorkloads, noted);
  if (GENERATE(false, true)) cluster.world.Restart();
  cluster.world.Run();
  std::vector<std::string> lines;
  const k8s::KueueWorkload::Status status = stored().status();
  for (const k8s::Condition& each : status.conditions())
    lines.push_back(Cat(each.type(), "=", each.status(), each.reason()));
  for (const auto& each : status.admission_checks())
    lines.push_back(
        Cat(each.name(), " ", each.state(), " ", each.retry_count(), " ", each.pod_set_updates_size()));
  CHECK(lines == std::vector<std::string>{"QuotaReserved=True", "Evicted=TrueAdmissionCheck",
                                          "fits Pending 1 0", "other Pending 0 0"});
}

TEST_CASE("a Workload that reserves room keeps its quota, and says when it will start") {
  KueueCluster cluster(2);
  cluster.Start("blocker", Limited(BatchPod(8), "1h"), 0);
  cluster.kueue.Submit("big", 2);
  cluster.world.Run(10s);
  if (GENERATE(false, true)) cluster.world.Restart();
  cluster.kueue.Submit("small", 1);
  cluster.world.Run(10min);
  CHECK(cluster.kueue.State("big") == "Pending");
  CHECK_THAT(cluster.kueue.Check("big").message(),
             HasSubstring("Room is reserved for it on 2 node(s). (plan: v=1 position=1 expectedStart="));
  CHECK(cluster.kueue.State("small") == "Retry");
  cluster.world.DeletePod("blocker");
  cluster.world.Run();
  CHECK(cluster.kueue.State("big") == "Ready");
}

TEST_CASE("a stream of small Workloads does not starve a large one whose blockers have no limit") {
  KueueCluster cluster(2);
  cluster.Start("blocker", BatchPod(8), 0);
  cluster.kueue.Submit("big", 2);
  REQUIRE(cluster.kueue.State("big") == "Retry");
  cluster.kueue.Evict("big");
  cluster.world.Run(5min);
  cluster.kueue.Reserve("big");
  cluster.world.Run(3s);
  cluster.kueue.Submit("small", 1);
  CHECK(cluster.kueue.State("big") == "Pending");
  CHECK(cluster.kueue.State("small") == "Retry");
}

TEST_CASE("a Workload behind a service gives up its quota when its reservation expires, and then rests") {
  KueueCluster cluster(2);
  cluster.Start("service", GpuPod("", 0, 8), 0);
  cluster.kueue.Submit("big", 2, 1h);
  REQUIRE(cluster.kueue.State("big") == "Pending");
  cluster.world.Run(11min);
  REQUIRE(cluster.kueue.State("big") == "Retry");
  cluster.kueue.Evict("big");
  cluster.world.Run(1min);
  cluster.kueue.Reserve("big");
  cluster.world.Run(3s);
  CHECK(cluster.kueue.State("big") == "Retry");
}

TEST_CASE("a Workload waits for the pods that Kueue has evicted for it, and keeps what they leave") {
  KueueCluster cluster(2);
  const std::string ending = Cat(R"({"metadata":{"deletionTimestamp":)", WorldTime(300), "}}");
  for (int node = 0; node < 2; ++node)
    cluster.Start(Cat("victim-", node), GpuPod("", 0, 8).Json(ending), node);
  cluster.kueue.Submit("a", 2);
  cluster.world.DeletePod("victim-0");
  CHECK_FALSE(cluster.Admits(GpuPod("", 0, 8)));
  cluster.world.Run(2min);
  REQUIRE(cluster.kueue.State("a") == "Pending");
  cluster.world.DeletePod("victim-1");
  cluster.world.Run();
  CHECK(cluster.kueue.State("a") == "Ready");
}

TEST_CASE("a Workload preempts pods outside Kueue, but only once its other checks have passed") {
  KueueCluster cluster(1);
  cluster.Start("low", GpuPod("", -5, 8), 0);
  cluster.kueue.Create("a", {MainSet(1)});
  cluster.kueue.SetOtherCheck("a", "Pending");
  cluster.kueue.Reserve("a");
  cluster.world.Run(1min);
  CHECK(cluster.Evicted().empty());
  CHECK(cluster.kueue.State("a") == "Pending");
  CHECK_THAT(cluster.kueue.Check("a").message(), HasSubstring(R"(Waiting for the check "other" too.)"));
  cluster.kueue.SetOtherCheck("a", "Ready");
  cluster.world.Run(20s);
  CHECK(cluster.Evicted() == Names{"low"});
  CHECK(cluster.kueue.State("a") == "Pending");
  cluster.EndEvicted();
  CHECK(cluster.kueue.State("a") == "Ready");
}

TEST_CASE("a Workload keeps its quota while pods move for it") {
  MovingCluster cluster(2);
  FakeKueue kueue(cluster.world);
  cluster.StartMovable({4, 4});
  cluster.world.Run(1h);
  kueue.Submit("a", 1, 1h);
  cluster.world.Run(15s);
  REQUIRE(cluster.Evicted().size() == 1);
  CHECK(kueue.State("a") == "Pending");
  CHECK_THAT(kueue.Check("a").message(), HasSubstring("waiting for 1 pod to move"));
  cluster.FinishMove();
  CHECK(kueue.State("a") == "Ready");
}

TEST_CASE("an admitted Workload's pods take their room, although a reservation has come to lie over it") {
  KueueCluster cluster(2);
  cluster.Start("blocker", Limited(BatchPod(8), "1h"), 0);
  cluster.world.Run(1min);
  cluster.SubmitGang("big", 2, BatchPod(8));
  cluster.world.Run(5s);
  // The Workload is older than the gang, but its pods are younger.
  cluster.kueue.Create("a", {MainSet(1, "{}", R"("restartPolicy":"Never")")}, 30s);
  cluster.kueue.Reserve("a");
  cluster.world.Run(30s);
  REQUIRE(cluster.kueue.State("a") == "Ready");
  CHECK_THAT(cluster.world.Pod("big-0").message, HasSubstring("Room is reserved for it on 2 node(s)."));
  cluster.kueue.Admit("a", 1, BatchPod(8));
  cluster.world.Run();
  CHECK(cluster.world.Bound("a-") == 1);
}

TEST_CASE("a Workload is checked with all that its pods will have") {
  KueueCluster cluster(4, QueuesProfile(""));
  cluster.Start("p", GpuPod("", 0, 1), 0);
  cluster.Start("q", GpuPod("", 0, 1), 2);
  const auto flavor = [&](const std::string& spec) {
    cluster.world.Put(Builder(kKueueFlavors, "", "f").Spec(spec));
    return std::string(R"("flavors":{"nvidia.com/gpu":"f"})");
  };
  const auto on_hosts = [](const std::string& a, const std::string& b) {
    return Cat(R"("topologyAssignment":{"levels":["kubernetes.io/hostname"],"domains":[{"values":[")", a,
               R"("],"count":1},{"values":[")", b, R"("],"count":1}]})");
  };
  SECTION("nothing more") { CHECK(cluster.StateOf("a", {MainSet(2)}) == "Ready"); }
  SECTION("every pod set") {
    CHECK(cluster.StateOf("a", {MainSet(2), PodSetJson("more", 1, WorkloadTemplate(8))}) == "Retry");
  }
  SECTION("the admitted count") { CHECK(cluster.StateOf("a", {MainSet(4)}, R"("count":2)") == "Ready"); }
  SECTION("topology") { CHECK(cluster.StateOf("a", {MainSet(2, RequiringRack())}) == "Retry"); }
  SECTION("the job's marks") {
    cluster.world.Put(
        OwnerOf(kJobs, "a", R"({"suspend":true})").Json(Cat(R"({"metadata":)", RequiringRack(), "}")));
    CHECK(cluster.StateOf("a", {MainSet(2)}) == "Retry");
  }
  SECTION("a flavor's labels") {
    CHECK(cluster.StateOf("a", {MainSet(2)},
                          flavor(Cat(R"({"nodeLabels":{")", kRackKey, R"(":"rack-0"}})"))) == "Retry");
  }
  SECTION("a flavor's tolerations") {
    cluster.PutNode(1, R"({"taints":[{"key":"spot","effect":"NoSchedule"}]})");
    CHECK(cluster.StateOf("a", {MainSet(2)}) == "Retry");
    CHECK(cluster.StateOf("b", {MainSet(2)},
                          flavor(R"({"tolerations":[{"key":"spot","operator":"Exists"}]})")) == "Ready");
  }
  SECTION("a flavor that is missing") {
    CHECK(cluster.StateOf("a", {MainSet(2)}, R"("flavors":{"nvidia.com/gpu":"f"})") == "Pending");
    CHECK(cluster.kueue.Check("a").message() == R"(ResourceFlavor "f" does not exist)");
    flavor("{}");
    cluster.world.Run();
    CHECK(cluster.kueue.State("a") == "Ready");
  }
  SECTION("Kueue's nodes") {
    CHECK(cluster.StateOf("a", {MainSet(2)}, on_hosts("n-0", "n-1")) == "Retry");
    CHECK(cluster.StateOf("b", {MainSet(2)}, on_hosts("n-3", "n-1")) == "Ready");
  }
  SECTION("volumes") {
    CHECK(cluster.StateOf(
              "a", {MainSet(1, "{}",
                            R"("volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"data"}}])")}) ==
          "Retry");
    CHECK_THAT(cluster.kueue.Check("a").message(), HasSubstring(R"(persistentvolumeclaim "data" not found)"));
  }
  SECTION("a ResourceQuota") {
    cluster.world.Put(
        Builder(kResourceQuotas, "default", "q").Spec(R"({"hard":{"requests.nvidia.com/gpu":"8"}})"));
    CHECK(cluster.StateOf("a", {MainSet(2)}) == "Retry");
    CHECK_THAT(cluster.kueue.Check("a").message(), HasSubstring(R"(more than is left in ResourceQuota "q")"));
  }
  SECTION("a later update by another check") {
    REQUIRE(cluster.StateOf("a", {MainSet(2)}) == "Ready");
    cluster.kueue.SetOtherCheck(
        "a", "Ready",
        Cat(R"("podSetUpdates":[{"name":"main","nodeSelector":{")", kRackKey, R"(":"rack-0"}}])"));
    cluster.world.Run();
    CHECK(cluster.kueue.State("a") == "Retry");
  }
}

TEST_CASE("a JobSet's Workload is checked stage by stage, and with its exclusive domains") {
  KueueCluster cluster(2);
  const auto state_of = [&](const std::string& annotations, const std::string& after, int pods) {
    cluster.world.Put(
        OwnerOf(kJobSets, "j",
                Cat(R"({"suspend":true,"replicatedJobs":[)", ReplicatedJob("a", 1, pods, GpuTemplate()), ",",
                    ReplicatedJob("b", 1, pods, GpuTemplate(), after), "]}"))
            .Json(Cat(R"({"metadata":{"annotations":{)", annotations, "}}}")));
    cluster.kueue.Create(
        "j", {PodSetJson("a", pods, WorkloadTemplate(8)), PodSetJson("b", pods, WorkloadTemplate(8))}, {},
        "JobSet");
    cluster.kueue.Reserve("j");
    cluster.world.Run(3s);
    return cluster.kueue.State("j");
  };
  SECTION("side by side") { CHECK(state_of("", "", 2) == "Retry"); }
  SECTION("one after the other") {
    CHECK(state_of("", After("a"), 2) == "Ready");
    cluster.world.Restart();
    CHECK_FALSE(cluster.Admits(GpuPod("", 0, 1)));
    CHECK(cluster.kueue.State("j") == "Ready");
  }
  SECTION("in one rack") { CHECK(state_of("", "", 1) == "Ready"); }
  SECTION("in a rack each") {
    CHECK(state_of(Cat(R"("alpha.jobset.sigs.k8s.io/exclusive-topology":")", kRackKey, "\""), "", 1) ==
          "Retry");
  }
}

TEST_CASE("held room that is lost moves, or else the Workload is sent back") {
  KueueCluster cluster(3);
  cluster.kueue.Submit("a", 2);
  const auto lose_one = [&] {
    const std::string message = cluster.kueue.Check("a").message();
    const std::string node = message.substr(message.find("main:") + 5, 3);
    cluster.world.Put(GpuPod(Cat("foreign-", node), 0, 1).On(node));
    cluster.world.Run();
  };
  lose_one();
  REQUIRE(cluster.kueue.State("a") == "Ready");
  CHECK_FALSE(cluster.Admits(GpuPod("", 0, 8)));
  lose_one();
  CHECK(cluster.kueue.State("a") == "Retry");
  CHECK(cluster.Admits(GpuPod("", 0, 8)));
}

TEST_CASE("a Workload that has a running pod is never sent back") {
  KueueCluster cluster(2);
  cluster.kueue.Submit("a", 2);
  cluster.kueue.Admit("a", 1, Gpus("").On("n-0"));
  cluster.world.Run();
  cluster.world.DeleteNode("n-1");
  if (GENERATE(false, true)) cluster.world.Restart();
  cluster.world.Run(1min);
  CHECK(cluster.kueue.State("a") == "Ready");
}

TEST_CASE("a Workload that has stood back for a slow check gets room once that has passed") {
  KueueCluster cluster(1);
  cluster.kueue.Submit("a", 1);
  cluster.kueue.SetOtherCheck("a", "Pending");
  cluster.world.Run(16min);
  if (GENERATE(false, true)) cluster.world.Restart();
  CHECK(cluster.Admits(GpuPod("", 0, 8)));
  CHECK(cluster.kueue.Check("a").message() == R"(Room is looked for once the check "other" has passed.)");
  cluster.kueue.SetOtherCheck("a", "Ready");
  cluster.world.Run();
  CHECK(cluster.kueue.State("a") == "Ready");
  CHECK_FALSE(cluster.Admits(GpuPod("", 0, 1)));
}

TEST_CASE("the room of Workloads that start together does not count twice") {
  const bool are_gangs = GENERATE(false, true);
  KueueCluster cluster(1);
  cluster.Start("low", GpuPod("", -5, 4), 0);
  for (const char* job : {"a", "b"})
    REQUIRE(cluster.StateOf(job, {PodSetJson("main", 2, WorkloadTemplate(1))}) == "Ready");
  for (const char* job : {"a", "b"})
    cluster.kueue.Admit(job, 2, are_gangs ? GpuPod("", 0, 1).Gang(job, 2) : GpuPod("", 0, 1));
  cluster.world.Run(3s);
  CHECK(cluster.Evicted().empty());
  CHECK(cluster.world.Bound() == 5);
  CHECK(cluster.kueue.State("b") == "Ready");
}

TEST_CASE("a gang takes the room of all its Workloads") {
  KueueCluster cluster(2);
  for (const char* job : {"a", "b"}) cluster.kueue.Submit(job, 1);
  for (const char* job : {"a", "b"}) cluster.kueue.Admit(job, 1, Gpus("").Gang("both", 2));
  cluster.world.Run(3s);
  CHECK(cluster.world.Bound() == 2);
}

TEST_CASE("a plain pod for another scheduler needs no room in its group's Workload") {
  KueueCluster cluster(1);
  const auto put_pods = [&] {
    for (const char* scheduler : {"muster", "other"}) {
      cluster.world.Put(
          GpuPod(Cat("for-", scheduler), 0, 8)
              .Gated()
              .Labels({{"kueue.x-k8s.io/managed", "true"}, {"kueue.x-k8s.io/pod-group-name", "job-a"}})
              .Annotations({{"kueue.x-k8s.io/pod-group-total-count", "2"}})
              .Spec(Cat(R"({"schedulerName":")", scheduler, "\"}")));
    }
  };
  const bool come_first = GENERATE(false, true);
  if (come_first)
    put_pods();
  else
    cluster.PutNode(1);
  REQUIRE(cluster.StateOf("a", {MainSet(2)}) == "Ready");
  if (!come_first) put_pods();
  cluster.world.Restart();
  cluster.world.Run();
  CHECK_THAT(cluster.kueue.Check("a").message(), HasSubstring("Room is held for 1 pod."));
}

TEST_CASE("a Workload whose room is lost is not sent back if its pods find other room") {
  KueueCluster cluster(2);
  cluster.kueue.Submit("a", 2);
  SECTION("while the answer cannot be written") {
    cluster.world.Inject([](const ApiRequest& request) {
      return request.type == &kKueueWorkloads ? sim::Fault{.reply = ApiReply{.code = 503}} : sim::Fault();
    });
    cluster.world.Put(GpuPod("foreign", 0, 1).On("n-0"));
    cluster.world.Run(1s);
    cluster.world.DeletePod("foreign");
    cluster.kueue.Admit("a", 2, Gpus(""));
    cluster.world.Run(5s);
    cluster.world.Inject(nullptr);
  }
  SECTION("by preemption") {
    cluster.world.Put(GpuPod("foreign", -5, 1).On("n-0"));
    cluster.kueue.Admit("a", 2, Gpus("").Gang("g", 2));
    cluster.world.Run(10s);
    REQUIRE(cluster.Evicted() == Names{"foreign"});
    cluster.EndEvicted();
  }
  cluster.world.Run(20s);
  CHECK(cluster.kueue.State("a") == "Ready");
  CHECK(cluster.world.Bound("a-") == 2);
}

TEST_CASE("an admitted Workload whose pods find no room is sent back") {
  KueueCluster cluster(2);
  cluster.kueue.Submit("a", 2);
  cluster.world.DeleteNode("n-1");
  cluster.kueue.Admit("a", 2, Gpus("").Gang("g", 2));
  cluster.world.Run(10s);
  CHECK(cluster.kueue.State("a") == "Retry");
}

TEST_CASE("a Workload's rules see the labels that its controller will add") {
  const std::string key = GENERATE("job-name", "batch.kubernetes.io/controller-uid");
  const auto with_rule = [&](const std::string& rule, const std::string& job, const std::string& level) {
    const std::string affinity = Cat(
        R"("affinity":{")", rule, R"(":{"requiredDuringSchedulingIgnoredDuringExecution":[{"topologyKey":")",
        level, R"(","labelSelector":{"matchLabels":{")", key, R"(":")", key == "job-name" ? "" : "uid-", job,
        "\"}}}]}}");
    return PodSetJson("main", 3, WorkloadTemplate(1, "{}", affinity));
  };
  KueueCluster cluster(2);
  CHECK(cluster.StateOf("a", {with_rule("podAffinity", "a", kRackKey)}) == "Ready");
  CHECK(cluster.StateOf("b", {with_rule("podAntiAffinity", "b", "kubernetes.io/hostname")}) == "Retry");
}

TEST_CASE("a Ready answer has the pods name their Workload") {
  KueueCluster cluster(1);
  REQUIRE(cluster.StateOf(
              "a", {MainSet(1),
                    PodSetJson("named", 1,
                               WorkloadTemplate(0, R"({"annotations":{"kueue.x-k8s.io/workload":"b"}})"))}) ==
          "Ready");
  REQUIRE(cluster.kueue.Check("a").pod_set_updates_size() == 1);
  CHECK(ToJson(cluster.kueue.Check("a").pod_set_updates(0)) ==
        R"({"name":"main","annotations":{"kueue.x-k8s.io/workload":"job-a"}})");
}

TEST_CASE("beside an autoscaler, a Retry says that nodes must be ordered") {
  KueueCluster cluster(0);
  cluster.world.Put(Builder(kKarpenterNodePools, "", "gpu"));
  cluster.kueue.Submit("a", 2);
  CHECK_THAT(cluster.kueue.Check("a").message(), HasSubstring("needs a provisioningClassName"));
}

TEST_CASE("Workloads that are not Muster's to judge pass at once") {
  KueueCluster cluster(0);
  CHECK(cluster.StateOf("a", {PodSetJson("main", 5, GpuTemplate())}) == "Ready");
  cluster.kueue.Create("b", {MainSet(5)});
  cluster.kueue.Reserve("b");
  cluster.kueue.SetCondition("b", "Admitted", true);
  cluster.world.Run();
  CHECK(cluster.kueue.State("b") == "Ready");
}

TEST_CASE("only what no node could ever take is rejected") {
  const bool is_fixed = GENERATE(false, true);
  KueueCluster cluster(1, is_fixed ? GangArgsOf("autoscaler: Absent") : "");
  CHECK(cluster.StateOf("huge", {PodSetJson("main", 1, WorkloadTemplate(16))}) ==
        (is_fixed ? "Rejected" : "Retry"));
  CHECK(cluster.StateOf("wide", {MainSet(100)}) == "Retry");
  CHECK(cluster.StateOf("typo", {MainSet(1, R"({"annotations":{"muster.sched/required-topolgy":"a"}})")}) ==
        "Rejected");
  CHECK_THAT(cluster.kueue.Check("typo").message(),
             HasSubstring(R"(did you mean "muster.sched/required-topology")"));
  CHECK(
      cluster.StateOf("level", {MainSet(1, R"({"annotations":{"muster.sched/required-topology":"a b"}})")}) ==
      "Rejected");
  CHECK(cluster.StateOf("vast", {MainSet(INT32_MAX)}) == "Rejected");
  CHECK(cluster.kueue.Check("vast").message() == "it has 2147483647 pods; at most 50000 can be checked");
}

TEST_CASE("an answer is not written to a Workload that has changed since its check") {
  KueueCluster cluster(1);
  cluster.world.Put(Builder(kKueueFlavors, "", "f").Spec(R"({"nodeLabels":{"pool":"none"}})"));
  cluster.world.Run();
  cluster.world.Inject([](const ApiRequest&) { return sim::Fault{.delay = 5s}; });
  cluster.kueue.Submit("a", 1);
  cluster.world.server().PauseWatches(kKueueWorkloads);
  cluster.kueue.Evict("a");
  cluster.kueue.Reserve("a", R"("flavors":{"nvidia.com/gpu":"f"})");
  cluster.world.Run(20s);
  CHECK(cluster.kueue.State("a") == "Pending");
  cluster.world.server().ResumeWatches(kKueueWorkloads);
  cluster.world.Run(20s);
  CHECK(cluster.kueue.State("a") == "Retry");
}

TEST_CASE("an answer that was forbidden is written once that is allowed, and holds outlast a relist") {
  KueueCluster cluster(1);
  cluster.world.Inject([](const ApiRequest&) { return sim::Fault{.reply = ApiReply{.code = 403}}; });
  cluster.kueue.Submit("a", 1);
  cluster.world.Run(1min);
  CHECK(cluster.world.Requests("status") < 12);
  cluster.world.Inject(nullptr);
  cluster.world.Run(15s);
  CHECK(cluster.kueue.State("a") == "Ready");
  for (const ResourceType* type : {&kPods, &kKueueWorkloads, &kKueueChecks})
    cluster.world.server().ExpireWatches(*type);
  CHECK_FALSE(cluster.Admits(GpuPod("", 0, 1)));
  for (const ResourceType* type : {&kKueueWorkloadsV1beta1, &kKueueWorkloads})
    cluster.world.server().SetServed(*type, false, "requests keep failing: 503");
  CHECK_FALSE(cluster.Admits(GpuPod("", 0, 1)));
}

}  // namespace muster::test
