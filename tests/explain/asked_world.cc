#include "tests/explain/asked_world.h"

#include <google/protobuf/util/json_util.h>

#include "base/text.h"
#include "tests/support/catch.h"

namespace muster::test {

Builder Worker(int gpus, int priority) {
  return MakePod("", {{"nvidia.com/gpu", Cat(gpus)}}).Priority(priority);
}

AskedWorld::AskedWorld(const std::string& more)
    : World(Cat("pluginConfig:\n- name: TopologyPlacement\n  args: {levels: [", kBlockLevel, ", ", kRackLevel,
                "]}\n", more)) {}

void AskedWorld::PutRack(const std::string& rack, int nodes, const std::string& spec) {
  for (int i = 0; i < nodes; ++i) {
    Put(MakeNode(Cat(rack, "-", i), {{"cpu", "8"}, {"nvidia.com/gpu", "8"}})
            .Labels(
                {{kBlockLevel, Cat("block-", rack.substr(0, 1))}, {kRackLevel, Cat("rack-", rack.substr(1))}})
            .Spec(spec));
  }
}

void AskedWorld::PutGang(const std::string& name, int size, Builder pod, const std::string& level) {
  if (!level.empty()) pod.Annotations({{"muster.sched/required-topology", level}});
  PutMany(size, name, pod.Gang(name, size));
}

absl::StatusOr<v1::ExplainResponse> AskedWorld::TryExplain(const std::string& subject,
                                                           const explain::Caller& caller) {
  v1::ExplainRequest request;
  request.set_namespace_("default");
  if (const size_t slash = subject.find('/'); slash == std::string::npos) {
    request.set_pod(subject);
  } else if (subject.starts_with("gang/")) {
    request.set_gang(subject.substr(slash + 1));
  } else {
    request.mutable_owner()->set_kind(subject.substr(0, slash));
    request.mutable_owner()->set_name(subject.substr(slash + 1));
  }
  return explain::Explain(scheduler().View().value(), caller, request);
}

v1::ExplainResponse AskedWorld::Explain(const std::string& subject, const explain::Caller& caller) {
  Run();
  const absl::StatusOr<v1::ExplainResponse> answer = TryExplain(subject, caller);
  REQUIRE(answer.status().ToString() == "OK");
  return *answer;
}

absl::StatusOr<v1::DryRunResponse> AskedWorld::DryRun(const std::string& json,
                                                      const explain::Caller& caller) {
  Run();
  v1::DryRunRequest request;
  request.set_namespace_("default");
  v1::DryRunRequest given;
  REQUIRE(google::protobuf::util::JsonStringToMessage(json, &given).ok());
  request.MergeFrom(given);
  return explain::DryRun(scheduler().View().value(), caller, request);
}

Lines Suggestions(const v1::ExplainResponse& answer) {
  Lines texts;
  for (const v1::Suggestion& suggestion : answer.suggestions()) texts.push_back(suggestion.text());
  return texts;
}

}  // namespace muster::test
