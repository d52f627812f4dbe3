#include <set>

#include <google/protobuf/util/json_util.h>

#include "base/text.h"
#include "explain/obstacles.h"
#include "explain/places.h"
#include "explain/questions.h"
#include "explain/queue_summary.h"
#include "framework/model/from_wire.h"
#include "framework/model/labels.h"
#include "proto/entries.h"
#include "sim/input/admission.h"

namespace muster::explain {
namespace {

// No real label has this value, so the gang is never taken for one that exists.
constexpr const char* kDryRunGang = "(dry run)";

absl::Status CheckDryRun(const v1::DryRunRequest& request, int64_t& pods) {
  if (request.namespace_().empty()) return absl::InvalidArgumentError("namespace: expected a name");
  if (request.pod_sets().empty() || request.pod_sets_size() > kMaxPodSets)
    return absl::InvalidArgumentError(
        Cat("podSets: expected 1 to ", kMaxPodSets, ", found ", request.pod_sets_size()));
  std::set<std::string> names;
  for (const v1::PodSet& set : request.pod_sets()) {
    const std::string where = Cat("podSets[", names.size(), "]");
    if (set.name().size() > 253)
      return absl::InvalidArgumentError(Cat(where, ".name: expected at most 253 characters"));
    if (!names.insert(set.name()).second)
      return absl::InvalidArgumentError(Cat(where, ".name: ", Quoted(set.name()), " is used twice"));
    if (set.count() < 1)
      return absl::InvalidArgumentError(Cat(where, ".count: expected at least 1, found ", set.count()));
    pods += set.count();
  }
  if (pods > kMaxDryRunPods)
    return absl::InvalidArgumentError(
        Cat("podSets: expected at most ", kMaxDryRunPods, " pods, found ", pods));
  if (request.min_count() < 0 || request.min_count() > pods)
    return absl::InvalidArgumentError(Cat("minCount: expected 0 to ", pods, ", found ", request.min_count()));
  for (const std::string& key : {request.required_topology(), request.preferred_topology()}) {
    if (!key.empty() && !IsLabelKey(key))
      return absl::InvalidArgumentError(Cat("topology: expected a node label key, found ", Quoted(key)));
  }
  return absl::OkStatus();
}

absl::StatusOr<Pod> ModelOf(const v1::DryRunRequest& request, int index, int64_t pods) {
  // Each pod is a copy of its template, so the total size needs a bound.
  constexpr size_t kMaxBytesOfAllPods = size_t{64} << 20U;
  const std::string where = Cat("podSets[", index, "].template");
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(request.pod_sets(index).template_(), &json).ok())
    return absl::InvalidArgumentError(Cat(where, ": expected a PodTemplateSpec"));
  const absl::StatusOr<Field> source = Field::Parse(json, where);
  if (!source.ok()) return source.status();
  const sim::ObjectStore no_classes(nullptr, nullptr);
  k8s::Pod wire = sim::Admission(no_classes).Apply(*source, request.namespace_());
  sim::Admission::MergeLabelKeys(*source, wire);
  if (!source->status().ok()) return source->status();
  if (wire.ByteSizeLong() * static_cast<size_t>(pods) > kMaxBytesOfAllPods)
    return absl::InvalidArgumentError(Cat(where, ": too large for so many pods"));

  k8s::ObjectMeta& meta = *wire.mutable_metadata();
  meta.set_namespace_(request.namespace_());
  meta.clear_deletion_timestamp();
  wire.clear_status();
  wire.mutable_spec()->clear_node_name();
  wire.mutable_spec()->clear_scheduling_gates();
  SetEntry(*meta.mutable_labels(), "muster.sched/gang", kDryRunGang);
  auto& annotations = *meta.mutable_annotations();
  SetEntry(annotations, "muster.sched/min-count", Cat(request.min_count() == 0 ? pods : request.min_count()));
  if (!request.required_topology().empty())
    SetEntry(annotations, "muster.sched/required-topology", request.required_topology());
  if (!request.preferred_topology().empty())
    SetEntry(annotations, "muster.sched/preferred-topology", request.preferred_topology());
  Pod model = PodFromWire(wire);
  model.imagined = true;
  // A new pod would be the last to arrive in the queue.
  model.created_at = INT64_MAX;
  return model;
}

absl::Status Imagine(const SchedulerView& view, const v1::DryRunRequest& request, QueuedUnit& queued) {
  int64_t pods = 0;
  if (absl::Status checked = CheckDryRun(request, pods); !checked.ok()) return checked;
  for (int index = 0; index < request.pod_sets_size(); ++index) {
    absl::StatusOr<Pod> model = ModelOf(request, index, pods);
    if (!model.ok()) return model.status();
    Symbol& scheduler = model->spec.scheduler_name;
    if (scheduler.empty()) scheduler = view.profiles[0]->scheduler_name;
    const auto profile = std::ranges::find(view.profiles, scheduler, &Profile::scheduler_name);
    if (profile == view.profiles.end())
      return absl::InvalidArgumentError(Cat(
          "podSets[", index, "].template: there is no profile for the scheduler ", Quoted(scheduler.text())));
    if ((*profile)->gangs.plugin == nullptr)
      return absl::FailedPreconditionError(
          Cat("the profile ", Quoted(scheduler.text()), " does not schedule gangs"));
    queued.unit.key = (*profile)->gangs->GangKey(*model);
    const v1::PodSet& set = request.pod_sets(index);
    for (int number = 0; number < set.count(); ++number) {
      auto pod = std::make_shared<Pod>(*model);
      pod->name = Cat(set.name().empty() ? "main" : set.name(), "-", number);
      pod->uid = Cat(kDryRunGang, pod->name);
      if (!queued.members.try_emplace(pod->name, QueuedUnit::Member{pod, profile->get()}).second)
        return absl::InvalidArgumentError(Cat("podSets: two pods would be called ", Quoted(pod->name)));
    }
  }
  queued.is_gang = true;
  queued.own_members = queued.members.size();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::DryRunResponse> DryRun(const SchedulerView& view, const Caller& caller,
                                          const v1::DryRunRequest& request) {
  QueuedUnit queued;
  if (absl::Status made = Imagine(view, request, queued); !made.ok()) return made;
  const UnitCopy subject = CopyOf(queued, view);
  if (subject.summary.state() == v1::Gang::INVALID)
    return absl::InvalidArgumentError(subject.summary.message());

  v1::DryRunResponse response;
  const bool is_refused = subject.summary.state() == v1::Gang::WAITING_FOR_QUOTA;
  response.set_outcome(is_refused ? v1::DryRunResponse::OVER_QUOTA : v1::DryRunResponse::DOES_NOT_FIT);
  ListQueuesOf(subject.unit, view.quotas(), *response.mutable_queues());
  response.set_message(subject.summary.message());
  if (!subject.may_be_tried) return response;

  TrialRunner trials(view, caller);
  TrialResult outcome = trials.Attempt(subject);
  if (outcome.verdict.code == Verdict::Code::kInvalid)
    return absl::InvalidArgumentError(outcome.verdict.message);
  response.set_message(outcome.verdict.message);
  if (!outcome.plan.empty()) {
    response.set_outcome(v1::DryRunResponse::FITS);
  } else if (const bool over_quota = outcome.verdict.code == Verdict::Code::kOverQuota;
             over_quota || outcome.verdict.does_not_fit()) {
    Foresight foresight = trials.Foresee(subject, outcome);
    if (over_quota) {
      response.set_outcome(v1::DryRunResponse::OVER_QUOTA);
    } else {
      FindObstacles(trials, subject, outcome).Show(response);
    }
    if (!foresight.plan.empty()) response.set_outcome(v1::DryRunResponse::FITS_BY_PREEMPTION);
    trials.ListVictims(foresight, *response.mutable_victims());
    outcome.plan = std::move(foresight.plan);
  }
  ListSeats(view.cluster, *subject.profile, subject.gang(), outcome.plan, false, *response.mutable_seats());
  for (std::string& caveat : trials.Caveats(subject)) response.add_caveats(std::move(caveat));
  return response;
}

}  // namespace muster::explain
