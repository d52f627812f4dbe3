#include "base/text.h"
#include "tests/support/bare_engine.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

std::string RequiredTerms(const std::string& terms) {
  return Cat(
      R"({"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[)",
      terms, "]}}}}");
}

std::string LabelTest(const std::string& key, const std::string& op, const std::string& values = "") {
  return Cat(R"({"matchExpressions":[{"key":")", key, R"(","operator":")", op, R"(","values":[)", values,
             "]}]}");
}

std::string NameTest(const std::string& op, const std::string& name) {
  return Cat(R"({"key":"metadata.name","operator":")", op, R"(","values":[")", name, "\"]}");
}

// The reason why the one node does not take pod p, or nothing if it does.
std::string Refusal(World& world) {
  world.Run();
  const Seen pod = world.Pod("p");
  if (!pod.node.empty()) return "";
  CHECK(pod.reason == "Unschedulable");
  const std::string prefix = "0/1 nodes are available: ";
  REQUIRE(pod.message.starts_with(prefix));
  return pod.message.substr(prefix.size(), pod.message.find('.', prefix.size()) - prefix.size());
}

}  // namespace

TEST_CASE("node selectors and required affinity") {
  const std::string mismatch = "1 node(s) didn't match Pod's node affinity/selector";
  const std::vector<std::pair<std::string, std::string>> rows{
      {R"({"nodeSelector":{"zone":"a","empty":""}})", ""},
      {R"({"nodeSelector":{"zone":"b"}})", mismatch},
      {R"({"nodeSelector":{"absent":""}})", mismatch},
      {RequiredTerms(LabelTest("zone", "In", R"("b","a")")), ""},
      {RequiredTerms(LabelTest("zone", "NotIn", R"("a")")), mismatch},
      {RequiredTerms(LabelTest("absent", "NotIn", R"("a")")), ""},
      {RequiredTerms(LabelTest("empty", "Exists")), ""},
      {RequiredTerms(LabelTest("zone", "DoesNotExist")), mismatch},
      {RequiredTerms(LabelTest("rank", "Gt", R"("9")")), ""},
      {RequiredTerms(LabelTest("rank", "Gt", R"("10")")), mismatch},
      {RequiredTerms(LabelTest("rank", "Lt", R"("11")")), ""},
      {RequiredTerms(LabelTest("zone", "Lt", R"("11")")), mismatch},
      {RequiredTerms(LabelTest("zone", "NotIn")), mismatch},
      {RequiredTerms("{}"), mismatch},
      {RequiredTerms(LabelTest("zone", "In", R"("b")") + "," + LabelTest("rank", "Exists")), ""},
      {RequiredTerms(Cat(R"({"matchFields":[)", NameTest("In", "n"), "]}")), ""},
      {RequiredTerms(Cat(R"({"matchFields":[)", NameTest("NotIn", "n"), "]}")), mismatch},
      {RequiredTerms(Cat(R"({"matchFields":[)", NameTest("In", "m"), "]}")),
       "1 node(s) didn't satisfy plugin(s) [NodeAffinity]"},
      {RequiredTerms(Cat(R"({"matchFields":[)", NameTest("In", "n"), ",", NameTest("In", "m"), "]}")),
       "pod affinity terms conflict"}};
  for (const auto& [spec, refusal] : rows) {
    CAPTURE(spec);
    World world;
    world.Put(MakeNode("n", {}).Labels({{"zone", "a"}, {"rank", "10"}, {"empty", ""}}));
    world.Put(MakePod("p").Spec(spec));
    CHECK(Refusal(world) == refusal);
  }
}

TEST_CASE("taints and tolerations") {
  const auto [toleration, tolerated] = GENERATE(
      table<std::string, bool>({{R"({"key":"other","operator":"Exists"})", false},
                                {R"({"operator":"Exists"})", true},
                                {R"({"key":"tier","value":"5"})", true},
                                {R"({"key":"tier","value":"6"})", false},
                                {R"({"key":"tier","operator":"Exists","effect":"NoSchedule"})", false},
                                {R"({"key":"tier","operator":"Exists","effect":"NoExecute"})", true},
                                {R"({"key":"tier","operator":"Gt","value":"4"})", true},
                                {R"({"key":"tier","operator":"Gt","value":"5"})", false},
                                {R"({"key":"tier","operator":"Lt","value":"6"})", true},
                                {R"({"key":"tier","operator":"Lt","value":"06"})", false},
                                {R"({"key":"tier","operator":"Near","value":"5"})", false}}));
  CAPTURE(toleration);
  World world;
  world.Put(MakeNode("n", {}).Spec(
      R"({"taints":[{"key":"tier","value":"5","effect":"NoExecute"},{"key":"soft","effect":"PreferNoSchedule"}]})"));
  world.Put(MakePod("p").Spec(Cat(R"({"tolerations":[)", toleration, "]}")));
  CHECK(Refusal(world) == (tolerated ? "" : "1 node(s) had untolerated taint(s)"));
}

TEST_CASE("a cordoned node takes only pods that tolerate that, and gives no other reason") {
  World world;
  world.Put(MakeNode("n", {}).Spec(R"({"unschedulable":true})"));
  world.Put(MakePod("p", {{"cpu", "1"}}));
  world.Put(MakePod("daemon").Spec(
      R"({"tolerations":[{"key":"node.kubernetes.io/unschedulable","operator":"Exists"}]})"));
  CHECK(Refusal(world) == "1 node(s) were unschedulable");
  CHECK(world.Pod("daemon").node == "n");
}

TEST_CASE("host ports") {
  const auto [used, wanted, clash] = GENERATE(table<std::string, std::string, bool>(
      {{R"("hostPort":80)", R"("hostPort":80,"protocol":"TCP")", true},
       {R"("hostPort":80)", R"("hostPort":80,"protocol":"UDP")", false},
       {R"("hostPort":80)", R"("hostPort":81)", false},
       {R"("hostPort":0)", R"("hostPort":0)", false},
       {R"("hostPort":80,"hostIP":"0.0.0.0")", R"("hostPort":80,"hostIP":"127.0.0.1")", true},
       {R"("hostPort":80,"hostIP":"127.0.0.1")", R"("hostPort":80)", true},
       {R"("hostPort":80,"hostIP":"127.0.0.1")", R"("hostPort":80,"hostIP":"127.0.0.2")", false},
       {R"("hostPort":80,"hostIP":"::")", R"("hostPort":80,"hostIP":"::1")", false}}));
  CAPTURE(used, wanted);
  World world;
  world.Put(MakeNode("n", {}));
  world.Put(MakePod("running").On("n").Spec(
      Cat(R"({"initContainers":[{"restartPolicy":"Always","ports":[{)", used, "}]}]}")));
  world.Put(MakePod("p").Spec(Cat(R"({"containers":[{"ports":[{)", wanted, "}]}]}")));
  CHECK(Refusal(world) == (clash ? "1 node(s) didn't have free ports for the requested pod ports" : ""));
  world.DeletePod("running");
  CHECK(Refusal(world).empty());
}

TEST_CASE("host ports also clash between the members of one gang") {
  World world;
  world.PutNodes(2, {});
  world.PutMany(3, "g", MakePod("").Gang("g", 3).Spec(R"({"containers":[{"ports":[{"hostPort":80}]}]})"));
  world.Run();
  CHECK_THAT(world.Pod("g-0").message,
             HasSubstring("2 of 3 fit. 0/2 nodes are available: 2 node(s) didn't have free ports"));
}

TEST_CASE("a profile's addedAffinity applies on top of the pod's own") {
  World world(R"(pluginConfig:
- name: NodeAffinity
  args:
    addedAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [batch]}]}])");
  world.Put(MakeNode("web", {}).Labels({{"disk", "ssd"}}));
  world.Put(MakeNode("batch", {}).Labels({{"pool", "batch"}}));
  world.Put(MakePod("plain"));
  world.Put(MakePod("picky").Spec(R"({"nodeSelector":{"disk":"ssd"}})"));
  world.Run();
  CHECK(world.Pod("plain").node == "batch");
  CHECK_THAT(world.Pod("picky").message,
             HasSubstring("0/2 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, "
                          "1 node(s) didn't match scheduler-enforced node affinity."));
}

TEST_CASE("soft taints outweigh preferred affinity, unless the profile says otherwise") {
  const auto [profile, chosen] = GENERATE(table<std::string, std::string>(
      {{"", "plain"},
       {"plugins: {score: {enabled: [{name: NodeAffinity, weight: 4}]}}", "liked-but-tainted"}}));
  World world(profile);
  world.Put(MakeNode("plain", {}));
  world.Put(MakeNode("liked-but-tainted", {})
                .Labels({{"fast", ""}})
                .Spec(R"({"taints":[{"key":"t","effect":"PreferNoSchedule"}]})"));
  world.Put(MakePod("p").Spec(Cat(
      R"({"affinity":{"nodeAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":[{"weight":1,"preference":)",
      LabelTest("fast", "Exists"), "}]}}}")));
  world.Run();
  CHECK(world.Pod("p").node == chosen);
}

TEST_CASE("a pod that needs a declared feature goes only where it is declared") {
  World world;
  world.Put(MakeNode("n", {}));
  world.Put(MakePod("p").Spec(R"({"hostNetwork":true,"hostUsers":false})"));
  CHECK(Refusal(world) == "1 node(s) didn't match Pod's required features");
  world.Put(MakeNode("n", {}).Status(R"({"declaredFeatures":["UserNamespacesHostNetworkSupport"]})"));
  CHECK(Refusal(world).empty());
}

TEST_CASE("a pod with bind mount options goes only where the node declares them") {
  const std::string list = GENERATE("containers", "initContainers");
  World world;
  world.Put(MakeNode("n", {}));
  world.Put(
      MakePod("p").Spec(Cat("{\"", list, R"(":[{"volumeMounts":[{},{"bindMountOptions":["noexec"]}]}]})")));
  CHECK(Refusal(world) == "1 node(s) didn't match Pod's required features");
  world.Put(MakeNode("n", {}).Status(R"({"declaredFeatures":["VolumeBindMountOptions"]})"));
  CHECK(Refusal(world).empty());
}

TEST_CASE("an image counts by its size and by the share of nodes that have it") {
  BareEngine engine;
  const auto with = [](const char* node, const char* image, int64_t mebibytes) {
    return MakeNode(node, {}).Status(
        Cat(R"({"images":[{"names":[")", image, R"("],"sizeBytes":)", mebibytes << 20, "}]}"));
  };
  engine.Put(with("a", "example.com:5000/model:latest", 1000));
  engine.Put(with("b", "example.com:5000/model:latest", 1000));
  engine.Put(with("c", "tiny:1", 40));
  engine.Put(with("d", "example.com:5000/model:2", 1000));
  const Builder pod =
      Builder(kPods, "default", "p")
          .Spec(
              R"({"containers":[{"image":"example.com:5000/model"}],"initContainers":[{"image":"tiny:1"}]})");
  // (500 - 23) / (2000 - 23).
  CHECK(engine.FinalScores("ImageLocality", pod) ==
        std::map<std::string, int64_t>{{"a", 24}, {"b", 24}, {"c", 0}, {"d", 0}});
  engine.Put(MakeNode("b", {}));
  CHECK(engine.FinalScores("ImageLocality", pod).at("a") == 11);
}

TEST_CASE("a gated pod is not touched until its last gate is lifted") {
  World world;
  world.PutNodes(1, {});
  world.Put(MakePod("p").Gated());
  world.Run(10min);
  CHECK(world.Requests("binding") + world.Requests("status") + world.Requests("") == 0);
  world.Put(MakePod("p"));
  world.Run(0s);
  CHECK(world.Bound() == 1);
}

}  // namespace muster::test
