#include "proto/codec/json.h"
#include "proto/kinds/autoscaling.pb.h"
#include "tests/plugins/gang/jobs.h"
#include "tests/plugins/queues/shared_cluster.h"
#include "tests/plugins/reservation/planning.h"
#include "tests/support/kueue.h"

namespace muster::test {
namespace {

constexpr const char* kAtomic = "provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io";
constexpr const char* kZoneLabel = "topology.kubernetes.io/zone";

struct ProvisionedCluster : PlanningCluster {
  explicit ProvisionedCluster(int nodes, const std::string& args = kAtomic, const std::string& queues = "")
      : PlanningCluster(nodes, QueuesProfile(queues, Cat("{name: NodeProvisioning, args: {", args, "}}"))) {}

  std::vector<Object> List(const ResourceType& type = kProvisioningRequests) {
    return world.server().store().List(type);
  }
  k8s::ProvisioningRequest Request() {
    REQUIRE(List().size() == 1);
    return dynamic_cast<const k8s::ProvisioningRequest&>(*List()[0]);
  }
  // Returns the JSON of each pod set's template, after its count.
  std::vector<std::string> PodSets() {
    std::vector<std::string> sets;
    const k8s::ProvisioningRequest request = Request();
    for (const auto& set : request.spec().pod_sets()) {
      const auto stored = world.server().store().Get<k8s::StoredPodTemplate>(kPodTemplates, "default",
                                                                             set.pod_template_ref().name());
      REQUIRE(stored != nullptr);
      sets.push_back(Cat(set.count(), " ", ToJson(stored->template_())));
    }
    return sets;
  }
  void Answer(const std::string& type, const std::string& status, const std::string& reason = "Because") {
    k8s::ProvisioningRequest request = Request();
    REQUIRE(FromJson(Cat(R"({"status":{"conditions":[{"type":")", type, R"(","status":")", status,
                         R"(","reason":")", reason, "\"}]}}"),
                     request)
                .ok());
    world.server().store().Put(kProvisioningRequests, request);
    world.Run();
  }
  bool IsClean() { return List().empty() && List(kPodTemplates).empty() && List(kCapacityBuffers).empty(); }
};

}  // namespace

TEST_CASE("a namespace with many requests delays only its own, which then go in their order") {
  ProvisionedCluster cluster(0);
  for (int gang = 0; gang < 34; ++gang) cluster.SubmitGang(Cat("g", gang), 2, BatchPod(8));
  CHECK(cluster.List().size() == 32);
  cluster.SubmitGang("other", 2, BatchPod(8).Json(R"({"metadata":{"namespace":"other"}})"));
  CHECK(cluster.List().size() == 33);
  for (const char* pod : {"g0-0", "g0-1"}) cluster.world.DeletePod(pod);
  cluster.world.Run(10s);
  CHECK(cluster.world.Pod("g32-0").reason == "WaitingForNodes");
  CHECK_THAT(cluster.world.Pod("g33-0").message, HasSubstring("its namespace has 32 requests open"));
}

TEST_CASE("a gang's nodes are asked for once, kept for it, and the request goes when it starts") {
  ProvisionedCluster cluster(1, Cat(kAtomic, ", parameters: {ValidUntilSeconds: '600'}"));
  std::vector<std::string> patches;
  cluster.world.Inject([&](const ApiRequest& request) {
    patches.push_back(request.patch);
    return sim::Fault();
  });
  cluster.SubmitGang("big", 3, BatchPod(8).Spec(R"({"tolerations":[{"key":"spot","operator":"Exists"}]})"));
  cluster.world.Run();
  REQUIRE(cluster.PodSets().size() == 1);
  CHECK(cluster.PodSets()[0].starts_with("3 "));
  CHECK_THAT(cluster.PodSets()[0],
             HasSubstring(R"("limits":{"nvidia.com/gpu":"8"})") && HasSubstring(R"("key":"spot")"));
  CHECK_THAT(ToJson(cluster.Request()), HasSubstring(R"("parameters":{"ValidUntilSeconds":"600"})"));
  const std::string uid = cluster.Request().metadata().uid();
  CHECK_FALSE(cluster.Admits(BatchPod(1)));
  patches.clear();

  cluster.Answer("Provisioned", "True", "CapacityIsProvisioned");
  if (GENERATE(false, true)) cluster.world.Restart();
  cluster.world.Run(5min);
  cluster.PutNode(1);
  cluster.world.Run(1min);
  CHECK(cluster.Request().metadata().uid() == uid);
  for (const char* pod : {"big-0", "big-1", "big-2"}) {
    CHECK(cluster.world.Pod(pod).reason == "WaitingForNodes");
    CHECK(cluster.world.Pod(pod).nominated.empty());
    CHECK_THAT(cluster.world.Pod(pod).message,
               HasSubstring("for 3 pods is provisioned, and its nodes are awaited (Provisioned=True, "
                            "CapacityIsProvisioned)."));
  }
  CHECK(std::ranges::none_of(
      patches, [](const std::string& each) { return each.find("Unschedulable") != std::string::npos; }));
  cluster.PutNode(2);
  cluster.world.Run();
  CHECK(cluster.world.Bound("big") == 3);
  CHECK(cluster.IsClean());
}

TEST_CASE("a request is for the minimum, and includes the pods that are yet to come") {
  ProvisionedCluster cluster(1);
  SECTION("beyond the minimum") {
    cluster.world.PutMany(6, "g", Gpus("").Gang("g", 4));
    cluster.world.Run();
    CHECK(cluster.PodSets().at(0).starts_with("4 "));
  }
  SECTION("workers after their leader") {
    PutLeaderWorkerSet(cluster.world, "LeaderReady");
    cluster.world.Put(Builder(kKarpenterNodePools, "", "gpu"));
    cluster.world.Put(LeaderWorkerPod(0));
    cluster.world.Run(1min);
    REQUIRE(cluster.PodSets().size() == 2);
    CHECK(cluster.PodSets()[0].starts_with("2 "));
    CHECK(cluster.PodSets()[1].starts_with("1 "));
    CHECK(cluster.world.Bound() == 0);
  }
  SECTION("a launcher that needs another pool") {
    cluster.world.PutMany(2, "g", Gpus("").Gang("g", 3));
    cluster.world.Put(Cpus("launcher").Gang("g", 3).Spec(R"({"nodeSelector":{"pool":"cpu"}})"));
    cluster.world.Run();
    CHECK(cluster.PodSets().size() == 1);
    CHECK(cluster.world.Pod("g-0").reason == "WaitingForNodes");
    CHECK(cluster.world.Pod("launcher").reason == "Unschedulable");
  }
  SECTION("a lone pod") {
    cluster.Submit("lone", GpuPod("", 0, 16));
    CHECK(cluster.IsClean());
    CHECK(cluster.world.Pod("lone").reason == "Unschedulable");
  }
  SECTION("a gang that can preempt") {
    cluster.Start("low", GpuPod("", -5, 8), 0);
    cluster.SubmitGang("g", 2, BatchPod(4));
    CHECK(cluster.Evicted() == Names{"low"});
    CHECK(cluster.IsClean());
  }
}

TEST_CASE("a request is pinned to the zone with the most room, and then tries the others") {
  ProvisionedCluster cluster(0);
  cluster.world.Put(MakeNode("a", {{"cpu", "4"}}).Labels({{kZoneLabel, "a"}}));
  cluster.world.Put(MakeNode("b", {{"nvidia.com/gpu", "8"}}).Labels({{kZoneLabel, "b"}}));
  cluster.SubmitGang("g", 2, BatchPod(8).Annotations({{"muster.sched/required-topology", kZoneLabel}}));
  CHECK_THAT(cluster.PodSets().at(0), HasSubstring(Cat("\"", kZoneLabel, R"(":"b")")));
  cluster.Answer("Provisioned", "False", "CapacityIsNotFound");
  CHECK_THAT(cluster.world.Pod("g-0").message, HasSubstring("zone=b has found no capacity yet"));
  cluster.world.Run(35s);
  CHECK_THAT(cluster.PodSets().at(0), HasSubstring(Cat("\"", kZoneLabel, R"(":"a")")));
  cluster.world.Restart();
  cluster.world.Run(30s);
  CHECK_THAT(cluster.PodSets().at(0), HasSubstring(Cat("\"", kZoneLabel, R"(":"a")")));
  CHECK(cluster.List(kPodTemplates).size() == 1);
}

TEST_CASE("a request is pinned only by a label that is known before a node exists") {
  const bool is_known = GENERATE(false, true);
  ProvisionedCluster cluster(1,
                             is_known ? Cat(kAtomic, ", knownLabels: {", kRackKey, ": [rack-7]}") : kAtomic);
  cluster.SubmitGang("g", 2, BatchPod(8).Annotations({{"muster.sched/required-topology", kRackKey}}));
  CHECK((cluster.PodSets().at(0).find("rack-7") != std::string::npos) == is_known);
  CHECK(cluster.PodSets().at(0).find("rack-0") == std::string::npos);
}

TEST_CASE("nothing is asked for over a quota, alone or together") {
  ProvisionedCluster cluster(GENERATE(0, 1), kAtomic, "queues: [{name: a, limit: {nvidia.com/gpu: 40}}]");
  cluster.SubmitGang("over", 6, PodOf("a", 8));
  CHECK(cluster.IsClean());
  cluster.SubmitGang("first", 3, PodOf("a", 8));
  cluster.SubmitGang("second", 3, PodOf("a", 8));
  cluster.world.Run(5s);
  CHECK(cluster.List().size() == 1);
  CHECK(cluster.world.Pod("second-0").reason != "Unschedulable");
  for (int pod = 0; pod < 3; ++pod) cluster.world.DeletePod(Cat("first-", pod));
  cluster.world.Run();
  CHECK_THAT(cluster.world.Pod("second-0").message, HasSubstring(cluster.Request().metadata().name()));
}

TEST_CASE("a request that fails is made again later each time, and then ordinary scale-up may help") {
  ProvisionedCluster cluster(0);
  cluster.SubmitGang("g", 2, BatchPod(8));
  for (const Duration backoff : {1min, 2min, 4min}) {
    cluster.Answer("Failed", "True", "NoStock");
    CHECK(cluster.IsClean());
    CHECK_THAT(
        cluster.world.Pod("g-0").message,
        HasSubstring("its last ProvisioningRequest failed (Failed=True, NoStock); the next is made at 20"));
    CHECK(cluster.world.Pod("g-0").reason == (backoff < 4min ? "WaitingForNodes" : "Unschedulable"));
    cluster.world.Run(backoff - 5s);
    CHECK(cluster.IsClean());
    cluster.world.Run(6s);
  }
  CHECK(cluster.List().size() == 1);
}

TEST_CASE("without an autoscaler to ask, the pods say so and wait as they would have") {
  ProvisionedCluster cluster(1);
  std::string why;
  SECTION("no API") {
    cluster.world.server().SetServed(kProvisioningRequests, false,
                                     why = "the cluster does not serve provisioningrequests");
  }
  SECTION("no right to create") {
    why = "it cannot be created: forbidden";
    cluster.world.Inject([](const ApiRequest& request) {
      return request.type == &kProvisioningRequests
                 ? sim::Fault{.reply = ApiReply{.code = 403, .message = "forbidden"}}
                 : sim::Fault();
    });
  }
  SECTION("no answer") { why = "no autoscaler took it up"; }
  cluster.SubmitGang("g", 2, BatchPod(8));
  cluster.world.Run(2min + 5s);
  CHECK(cluster.world.Pod("g-0").reason == "Unschedulable");
  CHECK_THAT(cluster.world.Pod("g-0").message, HasSubstring(why));
  CHECK(cluster.IsClean());
  CHECK(cluster.Admits(BatchPod(8)));
}

TEST_CASE("a crash at any write leaves one request while the gang waits, and nothing after") {
  const int writes = GENERATE(range(0, 4));
  ProvisionedCluster cluster(0);
  int made = 0;
  cluster.world.Inject([&](const ApiRequest& request) {
    const bool is_lost =
        request.type != &kPods && request.type != &kEvents && request.verb != Verb::kGet && made++ >= writes;
    return is_lost ? sim::Fault{.delay = 1h} : sim::Fault();
  });
  cluster.world.PutMany(2, "g", Gpus("").Gang("g", 3));
  cluster.world.Put(Cpus("launcher").Gang("g", 3));
  cluster.world.Run();
  cluster.world.Inject(nullptr);
  if (GENERATE(false, true)) {
    cluster.world.Restart();
    cluster.world.Run(30s);
    CHECK(cluster.PodSets().size() == 2);
    CHECK(cluster.List(kPodTemplates).size() == 2);
  }
  for (const char* pod : {"g-0", "g-1", "launcher"}) cluster.world.DeletePod(pod);
  cluster.world.Put(Builder(kPodTemplates, "default", "theirs"));
  cluster.world.Restart();
  cluster.world.Run(30s);
  CHECK(cluster.List().empty());
  CHECK(cluster.List(kPodTemplates).size() == 1);
}

TEST_CASE("a buffer class makes a CapacityBuffer, which goes as the gang starts") {
  ProvisionedCluster cluster(1, "provisioningClassName: buffer.x-k8s.io/active-capacity");
  cluster.SubmitGang("g", 2, BatchPod(8));
  REQUIRE(cluster.List(kCapacityBuffers).size() == 1);
  CHECK_THAT(
      ToJson(*cluster.List(kCapacityBuffers)[0]),
      HasSubstring(R"("replicas":2)") && HasSubstring(MetaOf(*cluster.List(kPodTemplates).at(0)).name()));
  CHECK(cluster.world.Pod("g-0").reason == "WaitingForNodes");
  cluster.PutNode(1);
  cluster.world.Run(10ms);
  CHECK(cluster.IsClean());
}

TEST_CASE("a Workload keeps its quota while its nodes are on order, and gives it up when that fails") {
  ProvisionedCluster cluster(0);
  FakeKueue kueue(cluster.world);
  kueue.Submit("a", 1);
  cluster.Answer("Accepted", "True");
  cluster.world.Run(1h);
  CHECK(kueue.State("a") == "Pending");
  CHECK_THAT(kueue.Check("a").message(), HasSubstring("for 1 pod is accepted"));
  const bool fails = GENERATE(false, true);
  fails ? cluster.Answer("Failed", "True") : cluster.PutNode(0);
  cluster.world.Run(10s);
  CHECK(kueue.State("a") == (fails ? "Retry" : "Ready"));
  CHECK(cluster.IsClean());
}

TEST_CASE("a mistake in NodeProvisioning's args is named") {
  const auto [args, error] = GENERATE(table<std::string, std::string>({
      {"provisioningClass: a", "provisioningClassName"},
      {"provisioningClassName: check-capacity.autoscaling.x-k8s.io", "buys no nodes"},
      {"provisioningClassName: Best Effort", "expected a class such as"},
      {"parameters: {a: b}", "only a ProvisioningRequest takes parameters"},
      {"knownLabels: {a b: []}", "expected the key of a node label"},
      {"knownLabels: {a: [b c]}", R"("b c" is no value of a label)"},
      {"timeout: 0s", "from a second to a week"},
  }));
  CHECK_THAT(std::string(ProfileWith(Cat("pluginConfig: [{name: NodeProvisioning, args: {", args, "}}]"))
                             .status()
                             .message()),
             HasSubstring(error));
}

}  // namespace muster::test
