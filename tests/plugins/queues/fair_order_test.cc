#include "plugins/queues/fairness/fair_shares.h"
#include "proto/kinds/kinds.h"
#include "tests/plugins/queues/shared_cluster.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

Builder PodOfUser(const std::string& user, int priority = 0, int gpus = 1) {
  return PodOf("a", gpus, priority).Labels({{"muster.sched/user", user}});
}

// The pods wait until all have been submitted, since the cluster has no node yet.
void OpenNodes(SharedCluster& cluster, int count) {
  for (int node = 0; node < count; ++node) cluster.PutNode(node);
  cluster.world.Run(20s);
}

std::string StoredUsage(World& world) {
  const std::vector<Object> leases = world.server().store().List(kLeases);
  REQUIRE(leases.size() == 1);
  return MetaOf(*leases[0]).annotations(0).value();
}

// Queue a has the one node for six hours. Then a job of each queue waits for it, a's first.
void HaveOneQueueHogTheNode(SharedCluster& cluster) {
  cluster.Submit(1, "hog", PodOf("a", 8));
  cluster.world.Run(6h);
  cluster.Finish("hog-0");
  cluster.world.DeleteNode("n-0");
  cluster.Submit(1, "a", PodOf("a", 8));
  cluster.Submit(1, "b", PodOf("b", 8));
  cluster.world.Run(5s);
}

}  // namespace

TEST_CASE("queues get the cluster by weight, whoever came first and at whatever priority") {
  SharedCluster cluster(0, "queues: [{name: a}, {name: b, weight: 3}]");
  cluster.Submit(32, "a", PodOf("a", 1, 100));
  cluster.Submit(32, "b", PodOf("b", 1));
  OpenNodes(cluster, 4);
  CHECK(cluster.world.Bound("a") == 8);
  CHECK(cluster.world.Bound("b") == 24);
  CHECK(QueueMetric("fair_share", "b") == 24);
}

TEST_CASE("guarantees are served first, and the rest by weight") {
  SharedCluster cluster(0, "reclaim: {muster: Never}, queues: [{name: a}, {name: b, guarantee: {gpu: 16}}]");
  cluster.Submit(32, "a", PodOf("a", 1));
  cluster.Submit(32, "b", PodOf("b", 1));
  OpenNodes(cluster, 4);
  CHECK(cluster.world.Bound("a") == 8);
  CHECK(cluster.world.Bound("b") == 24);
}

TEST_CASE("a department gets no more for having more teams") {
  SharedCluster cluster(0, "queues: [{name: x}, {name: z}, {name: x1, parent: x}, {name: x2, parent: x}]");
  for (const char* queue : {"x1", "x2", "z"}) cluster.Submit(16, queue, PodOf(queue, 1));
  OpenNodes(cluster, 2);
  CHECK(cluster.world.Bound("x1") == 4);
  CHECK(cluster.world.Bound("x2") == 4);
  CHECK(cluster.world.Bound("z") == 8);
}

TEST_CASE("within a queue, users take turns at equal priority") {
  SharedCluster cluster(0, "queues: [{name: a}]");
  cluster.Submit(20, "flood", PodOfUser("u1"));
  cluster.Submit(20, "late", PodOfUser("u2"));
  cluster.Submit(2, "urgent", PodOfUser("u1", 10));
  OpenNodes(cluster, 1);
  CHECK(cluster.world.Bound("urgent") == 2);
  CHECK(cluster.world.Bound("flood") == 2);
  CHECK(cluster.world.Bound("late") == 4);
}

TEST_CASE("a namespace gets no more turns by inventing users") {
  SharedCluster cluster(0, "queues: [{name: a}]");
  for (int user = 0; user < 8; ++user)
    cluster.Submit(1, Cat("many-", user), PodOfUser(Cat("u", user)).Namespace("one"));
  cluster.Submit(8, "plain", PodOf("a", 1).Namespace("two"));
  OpenNodes(cluster, 1);
  CHECK(cluster.world.Bound("plain") == 4);
}

TEST_CASE("past use counts, also after a failover") {
  const auto [half_life, winner] = GENERATE(table<std::string, std::string>({{"24h", "b"}, {"0s", "a"}}));
  SharedCluster cluster(1, Cat("halfLife: ", half_life, ", queues: [{name: a}, {name: b}]"));
  HaveOneQueueHogTheNode(cluster);
  if (GENERATE(false, true)) cluster.world.Restart();
  OpenNodes(cluster, 1);
  CHECK(cluster.world.Bound(winner) == 1);
}

TEST_CASE("an idle user's past use outlasts failovers on hosts that have been up for long") {
  SharedCluster cluster(1, "queues: [{name: a}]");
  cluster.world.Run(2400h);
  cluster.Submit(1, "hog", PodOfUser("u1", 0, 8));
  cluster.world.Run(10h);
  cluster.Finish("hog-0");
  cluster.Submit(1, "modest", PodOfUser("u2"));
  cluster.world.Run(1h);
  for (int i = 0; i < 2; ++i) {
    cluster.world.Restart();
    cluster.world.Run(2min);
  }
  cluster.Submit(1, "first", PodOfUser("u1", 0, 8));
  cluster.Submit(1, "second", PodOfUser("u2", 0, 8));
  cluster.Finish("modest-0");
  cluster.world.Run(20s);
  CHECK(cluster.world.Bound("second") == 1);
}

TEST_CASE("past use fades by half in a half-life") {
  SharedCluster cluster(1, "halfLife: 1h, queues: [{name: a}, {name: b}]", 2,
                        "{name: GangScheduling, args: {reserveAfter: 0s}}");
  // Queue a ends at 8 * (1 - 1/4) * 1/2 = 3 GPUs, and b at half of what it uses.
  const auto [gpus_of_b, winner] = GENERATE(table<int, std::string>({{5, "b"}, {7, "a"}}));
  cluster.Submit(1, "first", PodOf("a", 8));
  cluster.world.Run(2h);
  cluster.Finish("first-0");
  cluster.Submit(1, "second", PodOf("b", gpus_of_b));
  cluster.Submit(1, "a", PodOf("a", 8));
  cluster.Submit(1, "b", PodOf("b", 8));
  cluster.world.Run(1h);
  cluster.Finish("second-0");
  cluster.world.Run(20s);
  CHECK(cluster.world.Bound(winner) == 1);
}

TEST_CASE("the stored usage of version 1 is read, and any other is left as it is or replaced") {
  SharedCluster cluster(0, "queues: [{name: a}, {name: b}]");
  const std::string now = Cat(absl::ToUnixSeconds(cluster.world.loop().WallNow()));
  const auto [text, winner, is_kept] = GENERATE_COPY(table<std::string, std::string, bool>(
      {{Cat(R"({"version":1,"at":)", now,
            R"(,"resources":["gpu"],"users":[["a","default","",4000],["gone","x","",1]]})"),
        "b", false},
       {R"({"version":2,"other":true})", "a", true},
       {R"({"version":1,"at":"never")", "a", false}}));
  cluster.world.Put(
      Builder(kLeases, "kube-system", "muster-usage").Annotations({{"muster.sched/usage", text}}));
  cluster.Submit(1, "a", PodOf("a", 8));
  cluster.Submit(1, "b", PodOf("b", 8));
  cluster.world.Restart();
  OpenNodes(cluster, 1);
  CHECK(cluster.world.Bound(winner) == 1);
  cluster.world.Run(5min);
  CHECK((StoredUsage(cluster.world) == text) == is_kept);
}

TEST_CASE("jobs start although the usage can be neither read nor stored") {
  SharedCluster cluster(1, "queues: [{name: a}]");
  cluster.world.Inject(
      [fault = GENERATE(sim::Fault{.reply = ApiReply{.code = 403}}, sim::Fault{.delay = 1h})](
          const ApiRequest& request) { return request.type == &kLeases ? fault : sim::Fault(); });
  cluster.Submit(1, "a", PodOf("a", 8));
  cluster.world.Run(2s);
  CHECK(cluster.world.Bound() == 1);
}

TEST_CASE("a large gang is not starved by another queue's stream of small jobs") {
  SharedCluster cluster(4, "queues: [{name: a}, {name: b}]");
  cluster.Submit(4, "small", PodOf("b", 8, 100));
  cluster.SubmitGang(4, "train", PodOf("a", 8));
  cluster.Submit(8, "stream", PodOf("b", 8, 100));
  for (int i = 0; i < 4; ++i) {
    cluster.world.Run(6min);
    cluster.Finish(Cat("small-", i));
  }
  cluster.world.Run(20s);
  CHECK(cluster.world.Bound("train") == 4);
}

TEST_CASE("a reservation gives way to the turns of jobs that already waited, and not of later ones") {
  const bool comes_later = GENERATE(false, true);
  SharedCluster cluster(2, "queues: [{name: a}]");
  cluster.Submit(2, "old", PodOfUser("u1", 0, 8));
  cluster.SubmitGang(2, "train", PodOfUser("u1", 0, 8));
  if (comes_later) cluster.world.Run(6min);
  cluster.Submit(1, "light", PodOfUser("u2", 0, 8));
  cluster.world.Run(6min);
  cluster.Finish("old-0");
  cluster.world.Run(20s);
  CHECK(cluster.world.Bound("light") == (comes_later ? 0 : 1));
}

TEST_CASE("shares are divided as KAI divides them") {
  using queues::Claimant;
  const auto quota_of_2 = [](int64_t demand, double weight = 1, int32_t priority = 0) {
    return Claimant{2, demand, 2, weight, priority};
  };
  const auto divide = [](int64_t total, Claimant first, Claimant second) {
    return queues::Divide(total, 1, std::array{first, second});
  };
  using Shares = std::vector<int64_t>;
  CHECK(divide(15, quota_of_2(6), quota_of_2(6)) == Shares{6, 6});
  CHECK(divide(11, quota_of_2(6), quota_of_2(6)) == Shares{6, 5});
  CHECK(divide(8, quota_of_2(6), quota_of_2(6, 3)) == Shares{3, 5});
  CHECK(divide(11, quota_of_2(10), quota_of_2(10, 4)) == Shares{3, 8});
  CHECK(divide(12, quota_of_2(5), quota_of_2(6)) == Shares{5, 6});
  CHECK(divide(6, quota_of_2(6, 100, 1), quota_of_2(6, 1, 2)) == Shares{2, 4});
  CHECK(divide(4, quota_of_2(6, 1, 1), quota_of_2(6, 1, 2)) == Shares{2, 2});
  // They have used 12 and 4 of the 16.
  CHECK(divide(16, {0, 16, -12}, {0, 16, -4}) == Shares{4, 12});
}

}  // namespace muster::test
