#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <set>
#include <string>

#include <absl/strings/str_join.h>

#include "base/document_tree.h"
#include "tests/simulation/jobs/models/model.h"
#include "tests/support/catch.h"

namespace muster::test::jobs {
namespace {

using document::Value;

const Value& At(const Value& root, std::initializer_list<std::string_view> path) {
  static const Value kAbsent;
  const Value* value = &root;
  for (const std::string_view key : path) value = value->Find(key) == nullptr ? &kAbsent : value->Find(key);
  return *value;
}

// Keeps every key that a controller wrote, and the values that are numbers or flags rather than names.
std::string KeysOf(const Value& entries) {
  std::set<std::string> keys;
  for (const Value& entry : entries.children) {
    if (entry.key.starts_with("muster.sched/") || entry.key.starts_with("test/") || entry.key == "app")
      continue;
    const bool plain =
        entry.text == "true" || (entry.text.size() < 3 && std::ranges::all_of(entry.text, isdigit));
    keys.insert(plain ? Cat(entry.key, "=", entry.text) : entry.key);
  }
  return absl::StrJoin(keys, " ");
}

// What must be alike in a captured object and a modelled one.
std::string Signature(const std::string& kind, const Value& object) {
  std::set<std::string> owners;
  for (const Value& owner : At(object, {"metadata", "ownerReferences"}).children)
    owners.insert(Cat(owner.TextAt("apiVersion"), "/", owner.TextAt("kind"),
                      At(owner, {"controller"}).text == "true" ? "!" : ""));
  std::string text = Cat(kind, " of [", absl::StrJoin(owners, " "), "]");
  if (kind != "PodGroup") {
    text += Cat(" labels [", KeysOf(At(object, {"metadata", "labels"})), "] annotations [",
                KeysOf(At(object, {"metadata", "annotations"})), "]");
  }
  const Value& spec = At(object, {"spec"});
  for (const char* field : {"parallelism", "completions", "completionMode", "suspend", "replicas",
                            "minMember", "podManagementPolicy", "backoffLimitPerIndex"})
    text += spec.Find(field) == nullptr ? "" : Cat(" ", field, "=", spec.Find(field)->text);
  for (const Value& rule : At(spec, {"affinity"}).children) text += Cat(" ", rule.key);
  if (At(spec, {"nodeSelector"}).Find(kRackLabel) != nullptr) text += " in a rack";
  for (const Value& set : At(spec, {"podSets"}).children) text += Cat(" count=", At(set, {"count"}).text);
  for (const Value& set : At(object, {"status", "admission", "podSetAssignments"}).children)
    text += Cat(" admitted=", At(set, {"count"}).text);
  return text;
}

// Runs a model, with a scheduler that binds each pod at once, and returns what it has made at some time.
std::set<std::string> Modelled(const JobPlan& job) {
  const Plan plan{.nodes = {{}}};
  Cluster cluster(plan, nullptr);
  const std::unique_ptr<Model> model = MakeModel(cluster, job);
  std::set<std::string> signatures;
  const auto add = [&](const Meta& meta, const std::string& spec, const std::string& status) {
    const std::string json = JsonMap({{"metadata", meta.Json()}, {"spec", spec}, {"status", status}});
    signatures.insert(Signature(meta.kind, document::ParseJson(json).value()));
  };
  cluster.on_change = [&](const PodRecord&) { model->Wake(); };
  model->Start([&] {
    for (const auto& [uid, object] : cluster.objects()) add(object.meta, object.spec, object.status);
    for (const PodRecord& pod : cluster.pods()) {
      add(pod.meta, pod.SpecJson(true), "");
      if (!pod.waits()) continue;
      auto binding = std::make_shared<k8s::Binding>();
      binding->mutable_target()->set_name("n0");
      cluster.Execute({.verb = Verb::kCreate,
                       .type = &kPods,
                       .ns = "default",
                       .name = pod.meta.name,
                       .subresource = "binding",
                       .body = binding});
    }
  });
  for (const LifeEvent& event : job.events) cluster.After(event.at, [&] { model->Suffer(event); });
  while (const std::optional<Duration> next = cluster.NextAction()) {
    cluster.AdvanceTo(*next);
    cluster.Step();
  }
  CHECK(model->Done());
  return signatures;
}

std::vector<std::pair<std::string, JobPlan>> CapturedJobs() {
  using enum JobKind;
  using enum Dialect;
  using enum LifeEvent::Type;
  constexpr Duration kLater = std::chrono::seconds(5);
  const auto job = [](JobKind kind, Dialect dialect, std::vector<RolePlan> roles, JobPlan rest = {}) {
    rest.name = "job";
    rest.kind = kind;
    rest.dialect = dialect;
    rest.roles = std::move(roles);
    rest.stated = rest.TotalPods();
    rest.indexed |= kind == kJobSet;
    return rest;
  };
  const auto pods = [](int count) { return std::vector<RolePlan>{{"main", count}}; };
  const std::vector<RolePlan> group = {{"leader"}, {"worker", 2}};
  const std::vector<RolePlan> leader_first = {{"leader"},
                                              {.name = "worker", .pods = 2, .start = Begins::kAfterReady}};
  const std::vector<RolePlan> two_jobs = {{"workers", 2, 2}};
  return {
      {"job", job(kJob, kTemplate, pods(4), {.completions = 4})},
      {"job-failed-index", job(kJob, kTemplate, pods(3),
                               {.completions = 3,
                                .indexed = true,
                                .backoff_limit_per_index = 2,
                                .events = {{kLater, kFailPod, 1}}})},
      {"cronjob", job(kCronJob, kLabel, pods(3), {.completions = 3})},
      {"deployment-mid-rollout", job(kDeployment, kTemplate, pods(4),
                                     {.max_surge = 1, .max_unavailable = 1, .events = {{kLater, kRollOut}}})},
      {"statefulset", job(kStatefulSet, kTemplate, pods(3), {.ordered = true})},
      {"jobset-depends-on",
       job(kJobSet, kLabel, {{"download"}, {.name = "workers", .pods = 2, .start = Begins::kAfterComplete}})},
      {"jobset-exclusive", job(kJobSet, kLabel, two_jobs, {.exclusive = true})},
      {"lws", job(kLeaderWorkerSet, kNone, group, {.groups = 3})},
      {"lws-exclusive", job(kLeaderWorkerSet, kNone, group, {.exclusive = true, .groups = 3})},
      {"lws-leader-ready", job(kLeaderWorkerSet, kNone, leader_first)},
      {"lws-volcano", job(kLeaderWorkerSet, kVolcano, group, {.groups = 3})},
      {"lws-leader-ready-volcano", job(kLeaderWorkerSet, kVolcano, leader_first)},
      {"kueue-job", job(kJob, kKueue, pods(2), {.completions = 2})},
      {"kueue-job-partial", job(kJob, kKueue, pods(6), {.completions = 6, .partial = 3})},
      {"kueue-job-elastic",
       job(kJob, kKueue, pods(2), {.completions = 20, .elastic = true, .events = {{kLater, kResize, 4}}})},
      {"kueue-jobset-exclusive", job(kJobSet, kKueue, two_jobs, {.exclusive = true})},
      {"kueue-jobset-restarted",
       job(kJobSet, kKueue,
           {{"first", 1, 2}, {.name = "workers", .pods = 3, .start = Begins::kAfterComplete}},
           {.backoff_limit = 0, .events = {{3 * kLater, kFailPod}}})},
      {"kueue-lws", job(kLeaderWorkerSet, kKueue, group, {.groups = 3})},
      {"kueue-lws-exclusive", job(kLeaderWorkerSet, kKueue, group, {.exclusive = true, .groups = 3})},
      {"kueue-statefulset-OrderedReady", job(kStatefulSet, kKueue, pods(3), {.ordered = true})},
      {"kueue-statefulset-Parallel", job(kStatefulSet, kKueue, pods(3))},
      {"kueue-pod-group", job(kPodGroup, kKueue, {{"driver"}, {"worker", 2}})},
  };
}

}  // namespace

TEST_CASE("the models make each object that the real controllers made") {
  const char* folder = std::getenv("MUSTER_DATA_DIR");
  if (folder == nullptr || *folder == '\0') {
    WARN("skipped: MUSTER_DATA_DIR is not set");
    return;
  }
  for (const auto& [name, job] : CapturedJobs()) {
    CAPTURE(name);
    std::ifstream file(Cat(folder, "/controller-output/", name, ".json"));
    REQUIRE(file.is_open());
    const Value captured = document::ParseJson(std::string(std::istreambuf_iterator<char>(file), {})).value();
    REQUIRE_FALSE(captured.children.empty());
    const std::set<std::string> modelled = Modelled(job);
    for (const Value& object : captured.children) {
      const std::string kind(object.TextAt("kind"));
      // The pod "x" is a bystander.
      if (At(object, {"metadata", "name"}).text == "x") continue;
      const std::string real = Signature(kind, object);
      std::string alike;
      for (const std::string& signature : modelled)
        alike += signature.starts_with(Cat(kind, " ")) ? Cat("\n", signature) : "";
      CAPTURE(real, alike);
      CHECK(modelled.contains(real));
    }
  }
}

}  // namespace muster::test::jobs
