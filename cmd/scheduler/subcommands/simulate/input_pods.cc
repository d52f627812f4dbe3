#include "cmd/scheduler/subcommands/simulate/input_pods.h"

#include <algorithm>

#include "base/text.h"
#include "framework/model/from_wire.h"
#include "plugins/gang/owners/jobs.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/workloads.pb.h"
#include "proto/plan_note.h"
#include "sim/input/claims.h"
#include "sim/input/ownership.h"
#include "sim/trace/figures.h"

namespace muster {
namespace {

// A claim that was made for a pod serves only the pod that owns it.
void HandOverClaim(const ResourceType& type, const std::string& name, const k8s::Pod& from,
                   const k8s::Pod& to, sim::ObjectStore& store) {
  const Object claim = store.Find(type, from.metadata().namespace_(), name);
  if (!claim) return;
  const std::unique_ptr<google::protobuf::Message> copy(claim->New());
  copy->CopyFrom(*claim);
  for (k8s::OwnerReference& owner : *MutableMetaOf(*copy).mutable_owner_references()) {
    if (owner.uid() == from.metadata().uid()) owner.set_uid(to.metadata().uid());
  }
  store.Put(type, *copy);
}

void PinToNode(const std::string& node, k8s::Pod& pod) {
  k8s::NodeSelector& required =
      *pod.mutable_spec()->mutable_affinity()->mutable_node_affinity()->mutable_required();
  required.Clear();
  k8s::SelectorRequirement& name = *required.add_node_selector_terms()->add_match_fields();
  name.set_key("metadata.name");
  name.set_operator_("In");
  name.add_values(node);
}

}  // namespace

InputPods::InputPods(Sandbox& sandbox)
    : sandbox_(sandbox), store_(sandbox.server.store()), began_(sandbox.loop.Now()) {
  const SchedulerView view = sandbox.View();
  for (const auto& profile : view.profiles) scheduler_names_.push_back(profile->scheduler_name.text());
  std::set<std::string> terminated;
  for (const Object& object : store_.List(kPods)) {
    const k8s::ObjectMeta& meta = MetaOf(*object);
    const PodPtr pod = view.pods.Find(ObjectKey(meta.namespace_(), meta.name()));
    // The scheduler does not know a pod that has finished.
    if (!pod) continue;
    if (pod->terminating) {
      terminated.insert(meta.uid());
      store_.Delete(kPods, meta.namespace_(), meta.name());
      continue;
    }
    Follow(*pod, std::static_pointer_cast<const k8s::Pod>(object), view);
  }
  for (const sim::StartOrder::AbsentPod& absent : sandbox.start_order.AbsentPods())
    Follow(PodFromWire(*absent.pod), std::make_shared<const k8s::Pod>(*absent.pod), view);
  if (!terminated.empty()) sim::ReleaseDeviceClaims(terminated, store_);
  if (pods_.empty()) return;
  client_ = sandbox.server.Connect();
  client_->Watch({.type = &kPods}, [this](const std::vector<WatchEvent>& events) {
    for (const WatchEvent& event : events) OnEvent(event);
  });
}

void InputPods::Follow(const Pod& pod, std::shared_ptr<const k8s::Pod> wire, const SchedulerView& view) {
  if (!pod.bound() && std::ranges::count(scheduler_names_, pod.spec.scheduler_name.text()) == 0) return;
  if (pod.bound() && !view.cluster.Find(pod.node_name)) return;
  const int64_t taken = view.profiles[0]->accelerators->TakenBy(pod, view.cluster.Find(pod.node_name));
  by_uid_[pod.uid] = pods_.size();
  if (pod.controller) by_controller_[pod.controller->uid.text()].push_back(pods_.size());
  pods_.push_back(
      {.outcome = {.ns = pod.ns.text(),
                   .name = pod.name,
                   .waited = !pod.bound(),
                   .state = pod.bound() ? InputPod::State::kRunning : InputPod::State::kWaiting,
                   .node = pod.node_name.text()},
       .original = std::move(wire),
       .gpus_at_work = pod.spec.runs_to_completion ? static_cast<double>(taken) / kMilliPerDevice : 0,
       .uid = pod.uid});
}

void InputPods::OnEvent(const WatchEvent& event) {
  if (!event.object) return;
  const auto& pod = dynamic_cast<const k8s::Pod&>(*event.object);
  const auto found = by_uid_.find(pod.metadata().uid());
  if (found == by_uid_.end()) return;
  Followed& followed = pods_[found->second];
  if (event.type == WatchEvent::Type::kDelete) {
    OnDeleted(followed, pod);
  } else if (followed.outcome.state == InputPod::State::kWaiting && !pod.spec().node_name().empty()) {
    OnBound(followed, pod);
  }
}

void InputPods::OnBound(Followed& followed, const k8s::Pod& pod) {
  InputPod& outcome = followed.outcome;
  outcome.state = InputPod::State::kRunning;
  outcome.node = pod.spec().node_name();
  if (outcome.waited && !outcome.first_start) outcome.first_start = now();
  followed.running_since = now();
  sim::StartPod(outcome.ns, outcome.name, sandbox_.loop.WallNow(), store_);
}

void InputPods::EndRun(Followed& followed) const {
  InputPod& outcome = followed.outcome;
  if (outcome.state == InputPod::State::kRunning)
    outcome.gpu_hours_lost += followed.gpus_at_work * sim::HoursIn(now() - followed.running_since);
  outcome.state = InputPod::State::kLost;
  outcome.node.clear();
  const k8s::Pod& pod = *followed.original;
  if (!pod.spec().resource_claims().empty() || pod.status().has_extended_resource_claim_status())
    sim::ReleaseDeviceClaims({followed.uid}, store_);
}

void InputPods::OnDeleted(Followed& followed, const k8s::Pod& pod) {
  InputPod& outcome = followed.outcome;
  by_uid_.erase(followed.uid);
  ++outcome.evictions;
  outcome.evicted_for = sim::ConditionMessage(pod, "DisruptionTarget");
  if (outcome.evicted_for.empty()) outcome.evicted_for = "moved to make room for a waiting job";
  // Its Job has failed since the eviction, and has accounted for it.
  if (outcome.state == InputPod::State::kLost) return;
  EndRun(followed);
  const k8s::OwnerReference* controller = sim::ControllerOf(pod.metadata());
  if (controller == nullptr) {
    outcome.reason = "it has no controller to create it again";
  } else if (FailsItsJob(pod)) {
    outcome.reason = Cat("the eviction failed its Job ", controller->name());
    FailJob(*controller);
  } else {
    Replace(followed, pod);
  }
}

bool InputPods::FailsItsJob(const k8s::Pod& pod) {
  const k8s::OwnerReference& controller = *sim::ControllerOf(pod.metadata());
  const auto wire = store_.Get<k8s::Job>(kJobs, pod.metadata().namespace_(), controller.name());
  if (!wire || wire->metadata().uid() != controller.uid()) return false;
  const gang::Job job(*wire);
  if (job.on_disruption != gang::Job::OnDisruption::kCount)
    return job.on_disruption == gang::Job::OnDisruption::kFail;
  return job.failures + ++failures_[controller.uid()] > job.backoff_limit;
}

// The Job controller deletes the other pods of a Job that has failed.
void InputPods::FailJob(const k8s::OwnerReference& job) {
  for (const size_t index : by_controller_[job.uid()]) {
    Followed& sibling = pods_[index];
    InputPod& outcome = sibling.outcome;
    if (outcome.state == InputPod::State::kLost) continue;
    EndRun(sibling);
    outcome.reason = Cat("an eviction failed its Job ", job.name());
    // One that the store lacks was evicted too, and is counted when that is seen.
    if (store_.Find(kPods, outcome.ns, outcome.name)) by_uid_.erase(sibling.uid);
    store_.Delete(kPods, outcome.ns, outcome.name);
  }
}

void InputPods::Replace(Followed& followed, const k8s::Pod& gone) {
  k8s::Pod pod = *followed.original;
  k8s::ObjectMeta& meta = *pod.mutable_metadata();
  meta.set_uid(Cat(meta.uid(), "#", followed.outcome.evictions));
  meta.mutable_creation_timestamp()->set_seconds(absl::ToUnixSeconds(sandbox_.loop.WallNow()));
  auto& annotations = *meta.mutable_annotations();
  const auto is_schedulers = [](const k8s::StringEntry& entry) {
    return entry.key() == kPlanAnnotation || entry.key() == "muster.sched/backfilled";
  };
  annotations.erase(std::ranges::remove_if(annotations, is_schedulers).begin(), annotations.end());
  pod.mutable_spec()->clear_node_name();
  // No other scheduler takes part, so Muster stands in for the pod's own.
  if (std::ranges::count(scheduler_names_, pod.spec().scheduler_name()) == 0)
    pod.mutable_spec()->set_scheduler_name(scheduler_names_[0]);
  if (const std::string& kind = sim::ControllerOf(meta)->kind(); kind == "DaemonSet" || kind == "Node")
    PinToNode(gone.spec().node_name(), pod);
  pod.clear_status();
  for (const k8s::PodClaimStatus& claim : followed.original->status().resource_claim_statuses()) {
    *pod.mutable_status()->add_resource_claim_statuses() = claim;
    HandOverClaim(kResourceClaims, claim.resource_claim_name(), gone, pod, store_);
  }
  for (const k8s::Volume& volume : pod.spec().volumes()) {
    if (volume.source().has_ephemeral())
      HandOverClaim(kVolumeClaims, Cat(meta.name(), "-", volume.name()), gone, pod, store_);
  }
  followed.outcome.state = InputPod::State::kWaiting;
  followed.uid = meta.uid();
  by_uid_[followed.uid] = static_cast<size_t>(&followed - pods_.data());
  store_.Put(kPods, pod);
}

std::vector<InputPod> InputPods::Finish() {
  const auto waits = [](const Followed& each) { return each.outcome.state == InputPod::State::kWaiting; };
  if (std::ranges::any_of(pods_, waits)) sandbox_.loop.Advance(sim::kPlanIntervalOfReplays);
  std::vector<InputPod> outcomes;
  outcomes.reserve(pods_.size());
  for (const Followed& each : pods_) {
    InputPod& outcome = outcomes.emplace_back(each.outcome);
    if (!waits(each)) continue;
    const auto pod = store_.Get<k8s::Pod>(kPods, outcome.ns, outcome.name);
    if (!pod) {
      outcome.reason = "not created yet, as its controller waits for other pods to run or to finish";
      continue;
    }
    outcome.reason = pod->spec().scheduling_gates().empty()
                         ? sim::ConditionMessage(*pod, "PodScheduled")
                         : Cat("waiting for scheduling gates: ", pod->spec().scheduling_gates(0).name());
  }
  for (const auto& [ns, name, node] : sandbox_.omissions.lost) {
    outcomes.push_back({.ns = ns,
                        .name = name,
                        .state = InputPod::State::kLost,
                        .reason = Cat("its node ", node, " is removed, and no controller creates it again")});
  }
  for (const sim::Omissions::ForeignPod& pod : sandbox_.omissions.foreign) {
    outcomes.push_back(
        {.ns = pod.ns,
         .name = pod.name,
         .waited = true,
         .state = InputPod::State::kWaiting,
         .reason = Cat("it names the scheduler ", Quoted(pod.scheduler), "; --all-schedulers places it")});
  }
  std::ranges::sort(outcomes, {}, [](const InputPod& pod) { return std::tie(pod.ns, pod.name); });
  return outcomes;
}

}  // namespace muster
