#include "plugins/provisioning/request_store.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_join.h>

#include "base/log.h"
#include "base/text.h"
#include "plugins/provisioning/pod_template.h"
#include "proto/entries.h"
#include "proto/kinds/disruption.pb.h"
#include "proto/kinds/kinds.h"
#include "proto/unavailable.h"

namespace muster::provisioning {
namespace {

constexpr const char* kSchedulerLabel = "muster.sched/scheduler";
constexpr const char* kRequestAnnotation = "muster.sched/request";
constexpr Duration kTimeToAdopt = std::chrono::seconds(20);
constexpr Duration kSyncInterval = std::chrono::seconds(5);

constexpr std::array kRequestVersions{&kProvisioningRequests};
constexpr std::array kBufferVersions{&kCapacityBuffers, &kCapacityBuffersV1alpha1};

// Returns nothing for an object of another version of the annotation, which is left alone.
std::optional<Request> RequestIn(const k8s::ObjectMeta& meta) {
  const std::string* text = FindEntry(meta.annotations(), kRequestAnnotation);
  std::map<std::string, std::string> fields = FieldsOf(text != nullptr ? *text : "");
  if (fields["v"] != "1" || fields["job"].empty()) return std::nullopt;
  Request request{Symbol(meta.namespace_()), fields["job"], fields["demand"],
                  std::clamp<int64_t>(ParseInt64(fields["attempt"]).value_or(0), 0, INT32_MAX)};
  if (!fields["label"].empty()) request.domain = {Symbol(fields["label"]), Symbol(fields["value"])};
  return request;
}

// A scheduler's name may be longer than a label's value.
std::string LabelValueOf(const Symbol& scheduler_name) {
  constexpr size_t kMaxLength = 63;
  return scheduler_name.text().size() <= kMaxLength ? scheduler_name.text()
                                                    : StableDigestOf(scheduler_name.text());
}

RequestStatus::Phase PhaseOf(const k8s::Condition& condition) {
  using enum RequestStatus::Phase;
  const std::string& type = condition.type();
  if (condition.status() == "True") {
    if (type == "Failed" || type == "CapacityRevoked" || type == "LimitedByQuotas") return kFailed;
    return type == "Provisioned" || type == "Provisioning" ? kProvisioned : kAccepted;
  }
  if (type == "Provisioned") return condition.reason() == "CapacityIsNotFound" ? kNoCapacity : kAccepted;
  if (type == "ReadyForProvisioning") return kNoCapacity;
  return type == "Provisioning" ? kAccepted : kUnanswered;
}

RequestStatus StatusIn(const k8s::NodeRequestStatus& status) {
  RequestStatus result{RequestStatus::Phase::kUnanswered};
  for (const k8s::Condition& each : status.conditions()) {
    const std::string& type = each.type();
    const RequestStatus::Phase phase = PhaseOf(each);
    if (phase > result.phase || (phase == result.phase && type.starts_with("Provision"))) {
      result = {phase, Cat(type, "=", each.status(), each.reason().empty() ? "" : ", ", each.reason(),
                           each.message().empty() ? "" : ": ", Truncated(each.message(), 300))};
    }
  }
  return result;
}

}  // namespace

std::string Request::Name() const { return Cat("muster-", job, "-", demand.substr(0, 6), "-", attempt); }

std::string DigestOf(const Demand& demand) {
  std::vector<std::string> parts;
  parts.reserve(demand.sets.size());
  for (const Demand::PodSet& set : demand.sets)
    parts.push_back(
        Cat(set.pods.size(), " ", StableDigestOf(TemplateOf(set.model).spec().SerializeAsString())));
  std::ranges::sort(parts);
  return StableDigestOf(absl::StrJoin(parts, " "));
}

template <typename Wire>
std::optional<RequestStore::Seen> RequestStore::Read(const Wire& wire) {
  if (wire.metadata().has_deletion_timestamp() || !RequestIn(wire.metadata())) return std::nullopt;
  Seen seen{wire.metadata()};
  if constexpr (requires { wire.status(); }) seen.status = wire.status();
  return seen;
}

RequestStore::RequestStore(const Args& args, PluginHost& host,
                           std::function<void(const std::string&)> on_change)
    : args_(args),
      host_(host),
      on_change_(std::move(on_change)),
      templates_(Read, [this](const Seen& object, int sign) { OnSeen(object, true, sign); }),
      requests_(Read, [this](const Seen& object, int sign) { OnSeen(object, false, sign); }),
      buffers_(Read, [this](const Seen& object, int sign) { OnSeen(object, false, sign); }),
      versions_(
          host,
          args.uses_buffers() ? std::span<const ResourceType* const>(kBufferVersions) : kRequestVersions,
          [this](const WatchEvent& event) { OnRequestEvent(event); }) {
  host.Watch({.type = &kPodTemplates, .optional = true}, [this](const WatchEvent& event) {
    templates_.Apply(event);
    if (!event.object && std::exchange(templates_unavailable_, event.message) != event.message)
      on_change_("");
  });
}

void RequestStore::OnRequestEvent(const WatchEvent& event) {
  // During an outage the requests are still there, and their nodes may be coming.
  const bool is_outage =
      event.type == WatchEvent::Type::kUnavailable && unavailable::IsFailing(event.message);
  if (!is_outage) args_.uses_buffers() ? buffers_.Apply(event) : requests_.Apply(event);
  if (!event.object && std::exchange(requests_unavailable_, event.message) != event.message) on_change_("");
}

void RequestStore::OnSeen(const Seen& object, bool is_template, int sign) {
  const std::string* scheduler = FindEntry(object.meta.labels(), kSchedulerLabel);
  if (scheduler == nullptr || *scheduler != LabelValueOf(host_.scheduler_name())) return;
  const Request request = *RequestIn(object.meta);
  const SeenKey key{request.job, is_template, ObjectKey(object.meta.namespace_(), object.meta.name())};
  if (sign > 0) {
    seen_[key] = object;
  } else {
    seen_.erase(key);
  }
  if (const auto wanted = wanted_.find(request.job);
      !is_template && wanted != wanted_.end() && wanted->second.request.Name() == request.Name())
    wanted->second.was_seen = true;
  // An update is a removal and an addition, so both are awaited.
  if (host_.leading())
    host_.loop().Post([this, job = request.job] {
      Sync(job);
      on_change_(job);
    });
}

void RequestStore::StartLeading() {
  adoption_ends_ = host_.loop().Now() + kTimeToAdopt;
  SyncLater();
}

std::string RequestStore::unavailable() const {
  return requests_unavailable_.empty() ? templates_unavailable_ : requests_unavailable_;
}

std::optional<Request> RequestStore::Find(const Symbol& ns, const std::string& job) const {
  std::optional<Request> latest;
  for (auto each = seen_.lower_bound({job, false, ""});
       each != seen_.end() && std::get<0>(each->first) == job; ++each) {
    const Request request = *RequestIn(each->second.meta);
    if (request.ns == ns && !deleting_.contains(each->second.meta.uid()) &&
        (!latest || request.attempt > latest->attempt))
      latest = request;
  }
  return latest;
}

k8s::ObjectMeta RequestStore::MetaFor(const Request& request, const std::string& name,
                                      const std::optional<OwnerRef>& owner) const {
  k8s::ObjectMeta meta;
  meta.set_namespace_(request.ns.text());
  meta.set_name(name);
  SetEntry(*meta.mutable_labels(), kSchedulerLabel, LabelValueOf(host_.scheduler_name()));
  SetEntry(
      *meta.mutable_annotations(), kRequestAnnotation,
      Cat("v=1 job=", request.job, " demand=", request.demand, " attempt=", request.attempt,
          request.domain ? Cat(" label=", request.domain->key.text(), " value=", request.domain->value.text())
                         : ""));
  // The garbage collector then cleans up even if Muster is removed.
  if (owner) {
    k8s::OwnerReference& reference = *meta.add_owner_references();
    reference.set_api_version(owner->api_version.text());
    reference.set_kind(owner->kind.text());
    reference.set_name(owner->name.text());
    reference.set_uid(owner->uid.text());
  }
  return meta;
}

void RequestStore::Want(const Request& request, const Demand& demand, const std::optional<OwnerRef>& owner) {
  Wanted wanted{request};
  const auto whole = std::make_shared<k8s::ProvisioningRequest>();
  for (const Demand::PodSet& set : demand.sets) {
    const auto stored = std::make_shared<k8s::StoredPodTemplate>();
    const std::string name = Cat(request.Name(), "-", wanted.templates.size());
    *stored->mutable_metadata() = MetaFor(request, name, owner);
    *stored->mutable_template_() = TemplateOf(set.model);
    if (request.domain)
      SetEntry(*stored->mutable_template_()->mutable_spec()->mutable_node_selector(),
               request.domain->key.text(), request.domain->value.text());
    wanted.templates.push_back(stored);
    k8s::ProvisioningRequest::PodSet& entry = *whole->mutable_spec()->add_pod_sets();
    entry.mutable_pod_template_ref()->set_name(name);
    entry.set_count(static_cast<int32_t>(set.pods.size()));
    if (!args_.uses_buffers()) continue;
    const auto buffer = std::make_shared<k8s::CapacityBuffer>();
    *buffer->mutable_metadata() = stored->metadata();
    buffer->mutable_spec()->set_provisioning_strategy(args_.class_name);
    *buffer->mutable_spec()->mutable_pod_template_ref() = entry.pod_template_ref();
    buffer->mutable_spec()->set_replicas(entry.count());
    wanted.requests.push_back(buffer);
  }
  *whole->mutable_metadata() = MetaFor(request, request.Name(), owner);
  whole->mutable_spec()->set_provisioning_class_name(args_.class_name);
  for (const auto& [key, value] : args_.parameters)
    SetEntry(*whole->mutable_spec()->mutable_parameters(), key, value);
  if (!args_.uses_buffers()) wanted.requests.push_back(whole);
  wanted_.insert_or_assign(request.job, std::move(wanted));
  Sync(request.job);
}

void RequestStore::Drop(const std::string& job) {
  wanted_.erase(job);
  if (host_.loop().Now() < adoption_ends_) met_.insert(job);
  Sync(job);
}

RequestStatus RequestStore::StatusOf(const std::string& job) const {
  using enum RequestStatus::Phase;
  const Wanted& wanted = wanted_.at(job);
  if (!wanted.error.empty()) return {wanted.is_refused ? kFailed : kUnseen, wanted.error};
  std::optional<RequestStatus> worst;
  for (const Object& object : wanted.requests) {
    const auto seen = seen_.find({job, false, ObjectKey(*object)});
    const RequestStatus own = seen != seen_.end() ? StatusIn(seen->second.status) : RequestStatus();
    if (own.phase == kFailed) return own;
    if (!worst || own.phase < worst->phase) worst = own;
  }
  const auto first = seen_.find({job, false, ObjectKey(*wanted.requests.front())});
  return wanted.was_seen && first == seen_.end() ? RequestStatus{kFailed, "it was deleted"} : *worst;
}

void RequestStore::Sync(const std::string& job) {
  if (!host_.leading()) return;
  const auto wanted = wanted_.find(job);
  const bool may_delete =
      wanted != wanted_.end() || met_.contains(job) || host_.loop().Now() >= adoption_ends_;
  bool has_others = false;
  for (auto each = seen_.lower_bound({job, false, ""});
       each != seen_.end() && std::get<0>(each->first) == job; ++each) {
    const Request request = *RequestIn(each->second.meta);
    if (wanted != wanted_.end() && request.ns == wanted->second.request.ns &&
        request.Name() == wanted->second.request.Name())
      continue;
    // cluster-autoscaler trips over a request whose templates are gone.
    const bool is_template = std::get<1>(each->first);
    if (may_delete && !(is_template && has_others)) Delete(each->first, each->second);
    has_others = has_others || !is_template;
  }
  // Two requests at once would be paid for twice.
  if (wanted != wanted_.end() && !has_others) CreateNext(wanted->second);
  SyncLater();
}

void RequestStore::CreateNext(Wanted& wanted) {
  const size_t templates = wanted.templates.size();
  if (wanted.is_sending || wanted.is_refused || wanted.created == templates + wanted.requests.size() ||
      versions_.type() == nullptr)
    return;
  const bool is_template = wanted.created < templates;
  wanted.is_sending = true;
  host_.api().Send(
      {.verb = Verb::kCreate,
       .type = is_template ? &kPodTemplates : versions_.type(),
       .ns = wanted.request.ns.text(),
       .body = is_template ? wanted.templates[wanted.created] : wanted.requests[wanted.created - templates]},
      [this, job = wanted.request.job, name = wanted.request.Name()](const ApiReply& reply) {
        const auto found = wanted_.find(job);
        if (found == wanted_.end() || found->second.request.Name() != name ||
            !std::exchange(found->second.is_sending, false))
          return;
        if (reply.ok() || reply.reason == "AlreadyExists") {
          ++found->second.created;
          found->second.error.clear();
          Sync(job);
        } else {
          found->second.is_refused = reply.refused();
          found->second.error = Cat("it cannot be created: ", Truncated(reply.message, 300));
          on_change_(job);
        }
      });
}

void RequestStore::Delete(const SeenKey& key, const Seen& object) {
  const ResourceType* type = std::get<1>(key) ? &kPodTemplates : versions_.type();
  if (type == nullptr || !deleting_.insert(object.meta.uid()).second) return;
  const auto options = std::make_shared<k8s::DeleteOptions>();
  options->mutable_preconditions()->set_uid(object.meta.uid());
  host_.api().Send({.verb = Verb::kDelete,
                    .type = type,
                    .ns = object.meta.namespace_(),
                    .name = object.meta.name(),
                    .body = options,
                    .body_type = &kDeleteOptions},
                   [key = std::get<2>(key)](const ApiReply& reply) {
                     if (reply.code == 403)
                       log::Warning("Cannot delete a request for nodes",
                                    {{"object", key}, {"error", reply.message}});
                   });
}

void RequestStore::SyncLater() {
  if (later_.pending() || empty()) return;
  // This repeats what has failed, and finds what an earlier leader has left.
  later_ = host_.loop().After(kSyncInterval, [this] {
    deleting_.clear();
    if (host_.loop().Now() >= adoption_ends_) met_.clear();
    std::set<std::string> jobs;
    for (const auto& [key, object] : seen_) jobs.insert(std::get<0>(key));
    for (const auto& [job, wanted] : wanted_) jobs.insert(job);
    for (const std::string& job : jobs) Sync(job);
  });
}

}  // namespace muster::provisioning
