#include "tests/support/kueue.h"

#include <absl/strings/str_join.h>

#include "base/check.h"
#include "base/text.h"
#include "base/unix_time.h"
#include "proto/codec/json.h"
#include "proto/kinds/kinds.h"

namespace muster::test {

std::string WorkloadTemplate(int gpus, const std::string& metadata, const std::string& spec) {
  return Cat(R"({"metadata":)", metadata, R"(,"spec":{"schedulerName":"muster",)", spec,
             spec.empty() ? "" : ",",
             R"("containers":[{"name":"main","resources":{"limits":{"nvidia.com/gpu":)", gpus, "}}}]}}");
}

std::string PodSetJson(const std::string& name, int count, const std::string& pod_template) {
  return Cat(R"({"name":")", name, R"(","count":)", count, R"(,"template":)", pod_template, "}");
}

FakeKueue::FakeKueue(World& world) : world_(world) {
  world.Put(Builder(kKueueChecks, "", "fits").Spec(R"({"controllerName":"muster.sched/placement"})"));
}

void FakeKueue::Create(const std::string& job, const std::vector<std::string>& pod_sets, Duration age,
                       const std::string& owner) {
  const std::string created =
      FormatRfc3339(absl::ToUnixSeconds(world_.loop().WallNow() - absl::FromChrono(age)));
  world_.Put(Builder(kKueueWorkloads, "default", Cat("job-", job))
                 .Json(Cat(R"({"metadata":{"creationTimestamp":")", created,
                           R"(","ownerReferences":[{"apiVersion":")",
                           owner == "JobSet" ? "jobset.x-k8s.io/v1alpha2"
                           : owner == "Pod"  ? "v1"
                                             : "batch/v1",
                           R"(","kind":")", owner, R"(","name":")", job, R"(","uid":"uid-)", job, "\"}]}}"))
                 .Spec(Cat(R"({"queueName":"team","podSets":[)", absl::StrJoin(pod_sets, ","), "]}"))
                 .Status(R"({"admissionChecks":[{"name":"fits","state":"Pending"}]})"));
}

void FakeKueue::Edit(const std::string& job, const std::function<void(k8s::KueueWorkload&)>& edit) {
  k8s::KueueWorkload workload =
      *world_.server().store().Get<k8s::KueueWorkload>(kKueueWorkloads, "default", Cat("job-", job));
  edit(workload);
  world_.server().store().Put(kKueueWorkloads, workload);
}

void FakeKueue::SetCondition(const std::string& job, const std::string& type, bool holds,
                             const std::string& message) {
  Edit(job, [&](k8s::KueueWorkload& workload) {
    auto& conditions = *workload.mutable_status()->mutable_conditions();
    const auto found = std::ranges::find(conditions, type, &k8s::Condition::type);
    k8s::Condition& condition = found != conditions.end() ? *found : *conditions.Add();
    condition.set_type(type);
    condition.set_status(holds ? "True" : "False");
    condition.set_message(message);
    condition.mutable_last_transition_time()->set_seconds(absl::ToUnixSeconds(world_.loop().WallNow()));
  });
}

void FakeKueue::Reserve(const std::string& job, const std::string& assignment) {
  Edit(job, [&](k8s::KueueWorkload& workload) {
    for (const k8s::KueueWorkload::PodSet& set : workload.spec().pod_sets()) {
      const std::string json =
          Cat(R"({"name":")", set.name(), "\"", assignment.empty() ? "" : ",", assignment, "}");
      muster::Check(
          FromJson(json, *workload.mutable_status()->mutable_admission()->add_pod_set_assignments()).ok(),
          json);
    }
  });
  SetCondition(job, "Evicted", false);
  SetCondition(job, "QuotaReserved", true);
}

void FakeKueue::Submit(const std::string& job, int pods, Duration age) {
  Create(job, {PodSetJson("main", pods, WorkloadTemplate(8))}, age);
  Reserve(job);
  world_.Run(3s);
}

void FakeKueue::SetOtherCheck(const std::string& job, const std::string& state, const std::string& more) {
  Edit(job, [&](k8s::KueueWorkload& workload) {
    auto& checks = *workload.mutable_status()->mutable_admission_checks();
    if (checks.size() > 1) checks.RemoveLast();
    const std::string json =
        Cat(R"({"name":"other","state":")", state, "\"", more.empty() ? "" : ",", more, "}");
    muster::Check(FromJson(json, *checks.Add()).ok(), json);
    checks[1].mutable_last_transition_time()->set_seconds(absl::ToUnixSeconds(world_.loop().WallNow()));
  });
}

void FakeKueue::Evict(const std::string& job) {
  SetCondition(job, "Evicted", true);
  SetCondition(job, "QuotaReserved", false, Cat("Evicted: ", Check(job).message()));
  Edit(job, [](k8s::KueueWorkload& workload) {
    workload.mutable_status()->clear_admission();
    k8s::KueueWorkload::AdmissionCheck& check = *workload.mutable_status()->mutable_admission_checks(0);
    check.set_retry_count(check.state() == "Retry" ? check.retry_count() + 1 : 0);
    check.set_state("Pending");
    check.set_message("Reset");
  });
}

void FakeKueue::Admit(const std::string& job, int pods, Builder pod) {
  SetCondition(job, "Admitted", true);
  world_.PutMany(pods, job,
                 CreatedNow(pod.Labels({{"kueue.x-k8s.io/podset", "main"}})
                                .Annotations({{"kueue.x-k8s.io/workload", Cat("job-", job)}}),
                            world_));
}

k8s::KueueWorkload::AdmissionCheck FakeKueue::Check(const std::string& job) const {
  return world_.server()
      .store()
      .Get<k8s::KueueWorkload>(kKueueWorkloads, "default", Cat("job-", job))
      ->status()
      .admission_checks(0);
}

}  // namespace muster::test
