#include <absl/strings/str_replace.h>

#include "cmd/scheduler/registry.h"
#include "framework/config/loader.h"
#include "proto/kinds/kinds.h"
#include "tests/plugins/queues/shared_cluster.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

// The args start on line 8.
std::string ErrorOfQueueArgs(const std::string& args) {
  return std::string(ProfileWith(Cat("pluginConfig:\n- name: Queues\n  args:\n    ",
                                     absl::StrReplaceAll(args, {{"\n", "\n    "}})))
                         .status()
                         .message());
}

absl::StatusOr<SchedulerConfig> TwoProfiles(const std::string& first, const std::string& second) {
  const std::string text =
      Cat("{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: [\n",
          "{schedulerName: muster, ", first, "},\n{schedulerName: second, ", second, "}]}");
  return ReadConfig(Field::Parse(text, "test.yaml").value(), BuiltinPlugins());
}

}  // namespace

TEST_CASE("a flaw in the queues stops the start with its file and line") {
  const auto [args, line, cause] = GENERATE(table<std::string, int, std::string>({
      {"queues:\n- {name: a, parent: b}\n- {name: b, parent: a}", 9,
       R"(its parents form a cycle: "a" -> "b" -> "a")"},
      {"queues:\n- name: research\n- name: a\n  parent: reserch", 11,
       R"(its parent "reserch" does not exist; did you mean "research"?)"},
      {"queues:\n- {name: p, guarantee: {gpu: 8}}\n- {name: a, parent: p, guarantee: {gpu: 6}}\n- {name: b, "
       "parent: p, guarantee: {gpu: 6}}",
       11, R"(the queues under queue "p" are guaranteed 12 gpu, which is more than that queue's 8)"},
      {"queues:\n- {name: p, limit: {gpu: 8}}\n- {name: a, parent: p, guarantee: {gpu: 9}}", 10,
       "guaranteed 9 gpu, which is more than that queue's 8"},
      {"queues:\n- name: a\n- name: a", 10, "expected a unique name"},
      {"queues:\n- name: a b", 9, "as in a label's value"},
      {"queues:\n- name: a\n  guarantee: {gpu: 9}\n  limit: {gpu: 8}", 10,
       "expected at most the limit, 8 gpu, found 9"},
      {"queues:\n- name: a\n  limit: {gpus: 8}", 10, R"(did you mean "gpu"?)"},
      {"queues:\n- name: a\n  limit: {cpu: lots}", 10, "expected a quantity of 0 or more"},
      {"queues:\n- name: a\n  limit: {cpu: -1}", 10, "expected a quantity of 0 or more"},
      {"queues:\n- name: a\n  guarantees: {cpu: 1}", 10, R"(did you mean "guarantee"?)"},
      {"queues:\n- name: a\n  weight: -1", 10, "expected a number from 0"},
      {"queues:\n- name: a\n  namespaces: [Team_A]", 10, "expected a namespace's name"},
      {"queues:\n- name: a\n  pools: {h100: {}}", 10, "expected a pool that"},
      {"pools:\n- name: h100", 9, "nodeSelector"},
      {"halfLife: -1h", 8, "expected a time"},
      {"reclaim: {volcano: Always}", 8, "Guarantee"},
  }));
  CHECK_THAT(ErrorOfQueueArgs(args), HasSubstring(Cat("test.yaml:", line, ":")) && HasSubstring(cause));
}

TEST_CASE("a tree that is too deep is refused") {
  std::string args = "queues:\n- name: q0";
  for (int i = 1; i < 16; ++i) args += Cat("\n- {name: q", i, ", parent: q", i - 1, "}");
  CHECK(ErrorOfQueueArgs(args).empty());
  CHECK_THAT(ErrorOfQueueArgs(Cat(args, "\n- {name: last, parent: q15}")),
             HasSubstring("more than 16 levels deep"));
}

TEST_CASE("profiles share one tree") {
  const std::string limited = QueuesProfile("queues: [{name: a, limit: {gpu: 16}}]");
  const auto [first, second] =
      GENERATE_COPY(table<std::string, std::string>({{limited, ""}, {"", limited}, {limited, limited}}));
  World world(TwoProfiles(first, second).value());
  world.PutNodes(4, {{"nvidia.com/gpu", "8"}});
  world.PutMany(2, "one", PodOf("a", 8));
  world.PutMany(2, "two", PodOf("a", 8).Spec(R"({"schedulerName":"second"})"));
  world.Run();
  CHECK(world.Bound() == 2);
  CHECK_THAT(std::string(TwoProfiles(limited, QueuesProfile("queues: [{name: b}]")).status().message()),
             HasSubstring("test.yaml:"));
}

}  // namespace muster::test
