#include "cmd/scheduler/subcommands/asking/subjects.h"

#include <array>
#include <optional>

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace muster {
namespace {

struct SubjectKind {
  std::string_view kind;
  std::string_view short_name;
};

constexpr auto kSubjectKinds = std::to_array<SubjectKind>({
    {"Pod", "po"},
    {"Gang", ""},
    {"PodGroup", "pg"},
    {"Job", "vcjob"},
    {"CronJob", "cj"},
    {"JobSet", "js"},
    {"LeaderWorkerSet", "lws"},
    {"Deployment", "deploy"},
    {"ReplicaSet", "rs"},
    {"StatefulSet", "sts"},
    {"TrainJob", ""},
    {"PyTorchJob", ""},
    {"TFJob", ""},
    {"XGBoostJob", ""},
    {"PaddleJob", ""},
    {"JAXJob", ""},
    {"MPIJob", ""},
    {"RayCluster", ""},
    {"RayJob", ""},
    {"SparkApplication", "sparkapp"},
});

std::optional<v1::ExplainRequest> RequestFor(const std::string& spelled_kind, const std::string& name) {
  const std::string word = absl::AsciiStrToLower(spelled_kind.substr(0, spelled_kind.find('.')));
  const auto* found = std::ranges::find_if(kSubjectKinds, [&](const SubjectKind& each) {
    const std::string singular = absl::AsciiStrToLower(ToAbsl(each.kind));
    return word == singular || word == singular + "s" || (!word.empty() && word == each.short_name);
  });
  if (found == kSubjectKinds.end()) return std::nullopt;
  v1::ExplainRequest request;
  if (found->kind == "Pod") {
    request.set_pod(RepairedUtf8(name));
  } else if (found->kind == "Gang" || found->kind == "PodGroup") {
    request.set_gang(RepairedUtf8(name));
  } else {
    request.mutable_owner()->set_kind(std::string(found->kind));
    request.mutable_owner()->set_name(RepairedUtf8(name));
  }
  return request;
}

}  // namespace

absl::StatusOr<v1::ExplainRequest> SubjectIn(const std::vector<std::string>& words) {
  if (words.empty() || words.size() > 2)
    return absl::InvalidArgumentError("expected one POD or KIND/NAME, or -f FILE");
  const std::string subject = words.size() == 2 ? Cat(words[0], "/", words[1]) : words[0];
  const size_t slash = subject.find('/');
  const std::string kind = slash == std::string::npos ? "pod" : subject.substr(0, slash);
  const std::string name = subject.substr(slash + 1);
  if (const std::optional<v1::ExplainRequest> request = RequestFor(kind, name); request && !name.empty())
    return *request;
  return absl::InvalidArgumentError(
      Cat("expected POD, or gang/, job/, jobset/, lws/, deploy/ or another kind of job and its name; found ",
          Quoted(subject), "; the namespace goes after -n"));
}

absl::StatusOr<std::vector<v1::ExplainRequest>> SubjectsIn(const std::vector<sim::Manifest>& manifests,
                                                           const std::string& ns) {
  std::vector<v1::ExplainRequest> subjects;
  for (const sim::Manifest& manifest : manifests) {
    if (!RequestFor(manifest.kind, "")) continue;
    const Field body = manifest.Open();
    const std::string name = sim::LooseString(body["metadata"]["name"]);
    const std::string own_ns = sim::LooseString(body["metadata"]["namespace"]);
    if (!body.status().ok()) return body.status();
    if (name.empty())
      return absl::InvalidArgumentError(
          Cat(*manifest.source, ": a ", manifest.kind,
              " has no metadata.name; pass the name that it got, as KIND/NAME"));
    subjects.push_back(RequestFor(manifest.kind, name).value());
    subjects.back().set_namespace_(own_ns.empty() ? ns : RepairedUtf8(own_ns));
  }
  return subjects;
}

}  // namespace muster
