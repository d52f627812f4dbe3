#include "tests/simulation/jobs/cluster.h"

#include <memory>

#include "base/check.h"
#include "proto/codec/json.h"
#include "sim/builders.h"

namespace muster::test::jobs {
namespace {

void Decode(const std::string& json, google::protobuf::Message& object) {
  const absl::Status parsed = FromJson(json, object);
  Check(parsed.ok(), parsed.ok() ? "" : Cat(parsed.message(), " in ", json));
}

k8s::PodCondition ConditionOf(const k8s::Pod& pod, std::string_view type) {
  for (const k8s::PodCondition& condition : pod.status().conditions()) {
    if (condition.type() == type) return condition;
  }
  return {};
}

void WriteEntries(const Strings& strings, google::protobuf::RepeatedPtrField<k8s::StringEntry>& entries) {
  entries.Clear();
  for (const auto& [key, value] : strings) {
    k8s::StringEntry& entry = *entries.Add();
    entry.set_key(key);
    entry.set_value(value);
  }
}

}  // namespace

Cluster::Cluster(const Plan& plan, std::ostream* trace) : plan_(plan), trace_(trace) {
  if (trace != nullptr) *trace << plan.Describe();
  server_.DeletePodsGracefully(absl::Seconds(30));
  for (size_t i = 0; i < plan.nodes.size(); ++i) {
    const NodePlan& node = plan.nodes[i];
    sim::Builder object = sim::MakeNode(Cat("n", i), {{"cpu", Cat(node.size.cpu)},
                                                      {"memory", "256Gi"},
                                                      {"nvidia.com/gpu", Cat(node.size.gpus)},
                                                      {"pods", "110"}});
    server_.store().Put(kNodes, object.Labels({{kRackLabel, Cat("r", node.rack)}}).object());
  }
  Publish(nullptr, NewMeta("scheduling.k8s.io/v1", "PriorityClass", "high"), "");
  Publish(nullptr, NewMeta("kueue.x-k8s.io/v1beta2", "ResourceFlavor", "any"), "{}");
  // The scheduler's first list has these.
  for (const FillerPlan& filler : plan.fillers) AddFiller(filler).bound_at = Duration::min();
}

PodRecord& Cluster::AddFiller(const FillerPlan& filler) {
  PodRecord record;
  record.meta.name = Cat("filler-", pods_.size(), "-on-n", filler.node);
  record.shape = filler.shape;
  record.node = filler.node;
  record.bound_at = now();
  PodRecord& pod = Create(std::move(record));
  After(filler.leaves - now(), [this, &pod] { Remove(pod); });
  return pod;
}

void Cluster::FillFreeRoom(Duration time) {
  for (int node = 0; node < std::ssize(plan_.nodes); ++node) {
    Shape left = plan_.nodes[node].size;
    for (const PodRecord& pod : pods_) {
      if (pod.running() && pod.node == node) left = {left.gpus - pod.shape.gpus, left.cpu - pod.shape.cpu};
    }
    if (left.cpu > 0 && left.gpus >= 0) AddFiller({node, left, now() + time});
  }
}

std::string Cluster::Timestamp() const {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", loop_.WallNow(), absl::UTCTimeZone());
}

std::optional<Duration> Cluster::NextAction() const {
  return agenda_.empty() ? std::nullopt : std::optional(agenda_.begin()->first);
}

bool Cluster::Step() {
  if (loop_.Step()) return true;
  if (agenda_.empty() || agenda_.begin()->first > now()) return false;
  agenda_.extract(agenda_.begin()).mapped()();
  return true;
}

Meta Cluster::NewMeta(const std::string& api_version, const std::string& kind, const std::string& name) {
  return {.api_version = api_version,
          .kind = kind,
          .name = name,
          .uid = Cat("u", ++uids_),
          .created = Timestamp()};
}

const ResourceType* Cluster::TypeOf(const Meta& meta) const {
  const auto found = served_.find(Cat(meta.api_version, "/", meta.kind));
  return found == served_.end() ? nullptr : found->second;
}

void Cluster::Store(const ResourceType& type, const Published& object) {
  const std::unique_ptr<google::protobuf::Message> message(type.prototype().New());
  Decode(JsonMap({{"metadata", object.meta.Json()},
                  {"spec", object.spec},
                  {"status", object.status},
                  {"value", object.meta.kind == "PriorityClass" ? Cat(kHighPriority) : ""}}),
         *message);
  MutableMetaOf(*message).set_generation(object.generation);
  if (object.job == nullptr) MutableMetaOf(*message).clear_namespace_();
  server_.store().Put(type, *message);
}

void Cluster::Publish(const JobPlan* job, const Meta& meta, const std::string& spec,
                      const std::string& status) {
  Published& object = objects_[meta.uid];
  const bool same_spec = object.spec == spec && object.meta == meta;
  if (same_spec && object.status == status) return;
  if (trace_ != nullptr && job != nullptr) {
    if (!same_spec)
      Note("  ", meta.kind, " ", meta.name, " ", JsonMap({{"metadata", meta.Json()}, {"spec", spec}}));
    if (object.status != status) Note("  ", meta.kind, " ", meta.name, " status ", status);
  }
  if (!same_spec) object = {job, meta, spec, "", object.generation + (object.spec != spec ? 1 : 0)};
  object.status = status;
  if (const ResourceType* type = TypeOf(meta)) Store(*type, object);
}

void Cluster::Withdraw(const Meta& meta) {
  const auto entry = objects_.extract(meta.uid);
  if (!entry) return;
  Note("  ", meta.kind, " ", meta.name, " is deleted");
  if (const ResourceType* type = TypeOf(meta)) server_.store().Delete(*type, "default", meta.name);
}

void Cluster::Serve(const ResourceType& type) {
  if (!served_.emplace(Cat(type.ApiVersion(), "/", type.kind), &type).second) return;
  for (const auto& [uid, object] : objects_) {
    if (object.meta.kind == type.kind && TypeOf(object.meta) == &type) Store(type, object);
  }
}

PodRecord& Cluster::Create(PodRecord pod) {
  pod.meta.api_version = "v1";
  pod.meta.kind = "Pod";
  pod.meta.uid = Cat("u", ++uids_);
  pod.meta.created = Timestamp();
  k8s::Pod object;
  Decode(JsonMap({{"metadata", pod.meta.Json()}, {"spec", pod.SpecJson(true)}}), object);
  object.mutable_status()->set_phase(pod.node ? "Running" : "Pending");
  if (pod.node) {
    object.mutable_spec()->set_node_name(Cat("n", *pod.node));
    object.mutable_spec()->set_scheduler_name("other");
  }
  server_.store().Put(kPods, object);
  PodRecord& record = pods_.emplace_back(std::move(pod));
  Check(pods_by_name_.emplace(record.meta.name, &record).second,
        "a model reused the name of a pod that exists");
  Changed(record, record.gate.empty() ? "is created" : "is created with a gate");
  return record;
}

PodRecord* Cluster::Find(const std::string& name) {
  const auto found = pods_by_name_.find(name);
  return found == pods_by_name_.end() ? nullptr : found->second;
}

void Cluster::Edit(const PodRecord& pod, const std::function<void(k8s::Pod&)>& edit) {
  k8s::Pod object = *server_.store().Get<k8s::Pod>(kPods, "default", pod.meta.name);
  edit(object);
  server_.store().Put(kPods, object);
}

void Cluster::Changed(const PodRecord& pod, std::string_view how) const {
  Note("pod ", pod.meta.name, " ", how);
  on_change(pod);
}

void Cluster::Ungate(PodRecord& pod) {
  pod.gate.clear();
  Edit(pod, [&](k8s::Pod& object) {
    object.mutable_spec()->clear_scheduling_gates();
    WriteEntries(pod.meta.labels, *object.mutable_metadata()->mutable_labels());
    WriteEntries(pod.meta.annotations, *object.mutable_metadata()->mutable_annotations());
  });
  Changed(pod, "is ungated");
}

void Cluster::Work(PodRecord& pod, Duration time) {
  if (!pod.is_ready() || std::exchange(pod.working, true)) return;
  After(time, [this, &pod] {
    if (pod.active()) End(pod, true);
  });
}

void Cluster::Fail(PodRecord& pod) { End(pod, false); }

void Cluster::End(PodRecord& pod, bool succeeded) {
  (succeeded ? pod.succeeded : pod.failed) = true;
  Edit(pod,
       [&](k8s::Pod& object) { object.mutable_status()->set_phase(succeeded ? "Succeeded" : "Failed"); });
  Changed(pod, succeeded ? "succeeds" : "fails");
}

void Cluster::Delete(PodRecord& pod) {
  if (pod.gone || pod.terminating) return;
  if (pod.takes_room())
    server_.store().Execute({.verb = Verb::kDelete, .type = &kPods, .ns = "default", .name = pod.meta.name});
  Terminate(pod);
}

void Cluster::Terminate(PodRecord& pod) {
  if (!pod.takes_room() || pod.job == nullptr) {
    Remove(pod);
    return;
  }
  pod.terminating = true;
  Changed(pod, "terminates");
  After(pod.job->grace, [this, &pod] { Remove(pod); });
}

void Cluster::Remove(PodRecord& pod) {
  if (std::exchange(pod.gone, true)) return;
  pods_by_name_.erase(pod.meta.name);
  server_.store().Delete(kPods, "default", pod.meta.name);
  Changed(pod, "is gone");
}

void Cluster::DeleteJob(const JobPlan& job) {
  std::vector<Meta> owned;
  for (const auto& [uid, object] : objects_) {
    if (object.job == &job) owned.push_back(object.meta);
  }
  for (const Meta& meta : owned) Withdraw(meta);
  for (PodRecord& pod : pods_) {
    if (pod.job == &job) Delete(pod);
  }
}

void Cluster::OnBound(PodRecord& pod, const k8s::Binding& binding) {
  pod.node = std::stoi(binding.target().name().substr(1));
  pod.bound_at = now();
  Changed(pod, Cat("is on ", binding.target().name()));
  After(pod.job->startup, [this, &pod] {
    if (!pod.active()) return;
    pod.ready = true;
    Edit(pod, [](k8s::Pod& object) {
      object.mutable_status()->set_phase("Running");
      k8s::PodCondition& ready = *object.mutable_status()->add_conditions();
      ready.set_type("Ready");
      ready.set_status("True");
    });
    Changed(pod, "is Ready");
  });
}

ApiReply Cluster::Execute(const ApiRequest& request) {
  Serve(*request.type);
  ApiReply reply = server_.store().Execute(request);
  PodRecord* pod = request.type == &kPods && reply.ok() ? Find(request.name) : nullptr;
  if (pod == nullptr) return reply;
  const auto object = server_.store().Get<k8s::Pod>(kPods, "default", request.name);
  if (request.subresource == "binding") {
    OnBound(*pod, dynamic_cast<const k8s::Binding&>(*request.body));
  } else if (request.verb == Verb::kDelete && !pod->terminating) {
    pod->disruption = ConditionOf(*object, "DisruptionTarget").reason();
    if (pod->disruption.empty()) pod->disruption = "no reason";
    Note("MUSTER deletes ", request.name, ": ", pod->disruption);
    Terminate(*pod);
  } else if (const k8s::PodCondition scheduled = ConditionOf(*object, "PodScheduled");
             !pod->node && pod->message != scheduled.message()) {
    pod->message = scheduled.message();
    Note("MUSTER says of ", request.name, ": ", scheduled.reason(), ": ", pod->message);
  }
  return reply;
}

}  // namespace muster::test::jobs
