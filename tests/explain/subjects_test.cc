#include "base/text.h"
#include "explain/views/words.h"
#include "tests/explain/asked_world.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

Builder OwnedWorker(const std::string& kind, const std::string& name) {
  return Worker().Json(
      Cat(R"({"metadata":{"ownerReferences":[{"apiVersion":"example.com/v1","controller":true,"kind":")",
          kind, R"(","name":")", name, R"(","uid":"uid-)", name, R"("}]}})"));
}

TEST_CASE("an owner is found through its pods, and not taken for one with a longer name") {
  struct Row {
    std::string asked;
    std::string kind;
    std::string suffix;
    std::string label;
    std::string value;
  };
  const Row row = GENERATE(values<Row>({
      {"Job", "Job", "", "unread", "x"},
      {"PyTorchJob", "PyTorchJob", "", "unread", "x"},
      {"JobSet", "Job", "-workers-0", "jobset.sigs.k8s.io/jobset-name", ""},
      {"TrainJob", "Job", "-node-0", "jobset.sigs.k8s.io/jobset-name", ""},
      {"LeaderWorkerSet", "StatefulSet", "-0", "leaderworkerset.sigs.k8s.io/name", ""},
      {"Deployment", "ReplicaSet", "-5d8f", "pod-template-hash", "5d8f"},
      {"CronJob", "Job", "-29000000", "unread", "x"},
      {"RayJob", "RayCluster", "-x7k2p", "unread", "x"},
  }));
  CAPTURE(row.asked);
  AskedWorld world;
  for (const std::string name : {"web", "web-admin"}) {
    world.Put(OwnedWorker(row.kind, name + row.suffix)
                  .Named(name + "-pod")
                  .Gated()
                  .Labels({{row.label, row.value.empty() ? name : row.value}}));
  }
  const v1::ExplainResponse answer = world.Explain(row.asked + "/web");
  CHECK(answer.gang().name() == "web-pod");
  CHECK(answer.owned_count() == 1);
  CHECK_THAT(std::string(world.TryExplain(row.asked + "/we").status().message()),
             HasSubstring("\"we\" has no pod that waits or runs"));
}

TEST_CASE("of an owner's pods, the first that waits is explained, and the others are counted") {
  AskedWorld world;
  world.PutRack("a1", 2);
  world.PutMany(5, "web", OwnedWorker("StatefulSet", "web"));
  const v1::ExplainResponse answer = world.Explain("StatefulSet/web");
  CHECK(answer.gang().name() == "web-2");
  CHECK_THAT(explain::AsText(answer),
             HasSubstring("Its owner has 5 gangs or lone pods, 3 waiting; this is the first that waits."));
}

TEST_CASE("an owner without pods is not taken for another kind's job of its name") {
  AskedWorld world;
  world.PutGang("plain", 2);
  world.PutGang("served", 2, OwnedWorker("Pool", "served"));
  CHECK(world.Explain("Job/plain").gang().members() == 2);
  for (const char* subject : {"Deployment/plain", "Job/served"})
    CHECK(absl::IsNotFound(world.TryExplain(subject).status()));
}

TEST_CASE("a tenant is not told a taint's value") {
  AskedWorld world;
  world.PutRack("a1", 1, R"({"taints":[{"key":"dedicated","value":"merger","effect":"NoSchedule"}]})");
  world.Put(Worker().Named("p"));
  CHECK(Suggestions(world.Explain("p")).at(0) == "fits if it tolerates the taint dedicated=merger");
  CHECK(Suggestions(world.Explain("p", {.only_namespace = "default"})).at(0) ==
        "fits if it tolerates the taint dedicated");
}

TEST_CASE("members on nodes that are down are named, also while they terminate") {
  AskedWorld world;
  world.PutRack("a1", 1);
  world.PutRack("a2", 2, R"({"taints":[{"key":"node.kubernetes.io/unreachable","effect":"NoExecute"}]})");
  const Builder member = Worker().Gang("train", 4);
  world.Put(Builder(member).Named("train-0").On("a1-0"));
  world.Put(Builder(member).Named("train-1").On("a2-0"));
  world.Put(Builder(member).Named("train-2").On("a2-1").Terminating());
  world.Put(Builder(member).Named("train-3").On("sold"));
  world.Put(Worker(0).Named("stranger").On("a2-0"));
  CHECK_THAT(explain::AsText(world.Explain("gang/train")), HasSubstring(R"(
On nodes that are down:
  train-1  on a2-0, which is unreachable  not yet evicted
  train-2  on a2-1, which is unreachable  stuck terminating
  train-3  on sold, which is gone         not yet evicted
)"));
  CHECK(world.Explain("gang/train").lost_members_size() == 3);
  CHECK(world.Explain("stranger").lost_members_size() == 1);
}

TEST_CASE("of the domains that take equally many members, the roomiest is the one that lacks the least") {
  const std::string roomy = GENERATE("a1", "a2", "a3");
  const int free_nodes = GENERATE(0, 1);
  AskedWorld world;
  for (const std::string rack : {"a1", "a2", "a3"}) {
    world.PutRack(rack, 3);
    for (int node = free_nodes; node < 3; ++node)
      world.Put(
          Worker(rack == roomy ? 2 : 4 + node, 9).Named(Cat(rack, "-user-", node)).On(Cat(rack, "-", node)));
  }
  world.PutGang("train", 2, Worker(), kRackLevel);
  const v1::ExplainResponse answer = world.Explain("gang/train");
  const std::string name = Cat("block-a/rack-", roomy.substr(1));
  CHECK_THAT(world.Pod("train-0").message, HasSubstring(Cat("the roomiest, ", name, ", fits ", free_nodes)));
  CHECK(answer.closest_domain().name() == name);
}

}  // namespace
}  // namespace muster::test
