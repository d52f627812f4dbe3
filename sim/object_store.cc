#include "sim/object_store.h"

#include <algorithm>

#include "base/text.h"
#include "proto/codec/json.h"
#include "proto/kinds/disruption.pb.h"
#include "proto/kinds/owners.pb.h"
#include "proto/pod.pb.h"
#include "proto/pod_group.pb.h"
#include "sim/merge_patch.h"

namespace muster::sim {
namespace {

using google::protobuf::Message;

std::string StoreKey(std::string_view ns, std::string_view name) { return Cat(ns, "/", name); }

std::shared_ptr<Message> CopyOf(const Message& object) {
  std::shared_ptr<Message> copy(object.New());
  copy->CopyFrom(object);
  return copy;
}

ApiReply Conflict(std::string message) {
  return {.code = 409, .reason = "Conflict", .message = std::move(message)};
}

bool PreconditionsHold(const k8s::ObjectMeta& wanted, const k8s::ObjectMeta& current) {
  return (wanted.uid().empty() || wanted.uid() == current.uid()) &&
         (wanted.resource_version().empty() || wanted.resource_version() == current.resource_version());
}

// A strategic merge and an apply join a list's entries by a key; protobuf's merge has only appended the
// patch's.
template <typename Entries, typename Key>
void JoinBy(Entries& entries, Key key) {
  for (int i = entries.size() - 1; i > 0; --i) {
    const auto first = std::ranges::find(entries, std::invoke(key, entries[i]), key);
    if (first - entries.begin() == i) continue;
    first->MergeFrom(entries[i]);
    entries.DeleteSubrange(i, 1);
  }
}

template <typename Conditions>
void JoinByType(Conditions& conditions) {
  JoinBy(conditions, &Conditions::value_type::type);
}

}  // namespace

uint64_t VersionOf(const Object& object) { return std::stoull(MetaOf(*object).resource_version()); }

void ObjectStore::Put(const ResourceType& type, const Message& object) { Store(type, CopyOf(object)); }

Object ObjectStore::Store(const ResourceType& type, MutableObject object) {
  k8s::ObjectMeta& meta = MutableMetaOf(*object);
  Object& slot = objects_[&type][StoreKey(meta.namespace_(), meta.name())];
  meta.set_resource_version(Cat(++version_));
  if (meta.uid().empty()) meta.set_uid(slot ? MetaOf(*slot).uid() : Cat("uid-", version_));
  const Object before = std::exchange(slot, std::move(object));
  listener_(type, before, slot);
  return slot;
}

void ObjectStore::Delete(const ResourceType& type, std::string_view ns, std::string_view name) {
  if (const auto entry = objects_[&type].extract(StoreKey(ns, name)))
    listener_(type, entry.mapped(), nullptr);
}

void ObjectStore::CopyFrom(const ObjectStore& other) {
  objects_ = other.objects_;
  version_ = other.version_;
  std::map<uint64_t, std::pair<const ResourceType*, Object>> by_version;
  for (const auto& [type, table] : objects_) {
    for (const auto& [key, object] : table) by_version[VersionOf(object)] = {type, object};
  }
  for (const auto& [version, stored] : by_version) listener_(*stored.first, nullptr, stored.second);
}

Object ObjectStore::Find(const ResourceType& type, std::string_view ns, std::string_view name) const {
  const auto table = objects_.find(&type);
  if (table == objects_.end()) return nullptr;
  const auto found = table->second.find(StoreKey(ns, name));
  return found == table->second.end() ? nullptr : found->second;
}

std::vector<Object> ObjectStore::List(const ResourceType& type) const {
  std::vector<Object> list;
  if (const auto table = objects_.find(&type); table != objects_.end()) {
    for (const auto& [key, object] : table->second) list.push_back(object);
  }
  return list;
}

ApiReply ObjectStore::Execute(const ApiRequest& request) {
  const ResourceType& type = *request.type;
  if (request.verb == Verb::kCreate && request.subresource.empty()) {
    const std::string& name = MetaOf(*request.body).name();
    if (Find(type, request.ns, name)) {
      return {.code = 409,
              .reason = "AlreadyExists",
              .message = Cat(type.plural, " \"", name, "\" already exists")};
    }
    const MutableObject created = CopyOf(*request.body);
    MutableMetaOf(*created).set_namespace_(request.ns);
    return {.code = 201, .object = Store(type, created)};
  }

  const Object current = Find(type, request.ns, request.name);
  if (!current) {
    return {
        .code = 404, .reason = "NotFound", .message = Cat(type.plural, " \"", request.name, "\" not found")};
  }
  if (const auto* options = dynamic_cast<const k8s::DeleteOptions*>(request.body.get())) {
    if (options->preconditions().uid() != MetaOf(*current).uid())
      return Conflict("the object has been replaced");
  } else if (request.body && !PreconditionsHold(MetaOf(*request.body), MetaOf(*current))) {
    return Conflict("the object has been modified or replaced");
  }
  switch (request.verb) {
    case Verb::kCreate:
      return request.subresource == "eviction" ? Evict(request, current) : Bind(request, current);
    case Verb::kUpdate:
      return {.code = 200, .object = Store(type, CopyOf(*request.body))};
    case Verb::kStrategicPatch:
    case Verb::kMergePatch:
    case Verb::kApply:
      return Patch(request, current);
    case Verb::kDelete:
      DeleteForClient(request, current);
      break;
    case Verb::kGet:
      break;
  }
  return {.code = 200, .object = current};
}

void ObjectStore::DeleteForClient(const ApiRequest& request, const Object& current) {
  if (request.type != &kPods || !grace_period_end_) {
    Delete(*request.type, request.ns, request.name);
    return;
  }
  const MutableObject terminating = CopyOf(*current);
  k8s::ObjectMeta& meta = MutableMetaOf(*terminating);
  if (!meta.has_deletion_timestamp()) meta.mutable_deletion_timestamp()->set_seconds(grace_period_end_());
  Store(kPods, terminating);
}

// It ignores PodDisruptionBudgets, whose status no controller keeps here.
ApiReply ObjectStore::Evict(const ApiRequest& request, const Object& current) {
  const k8s::DeleteOptions& options = dynamic_cast<const k8s::Eviction&>(*request.body).delete_options();
  if (options.preconditions().uid() != MetaOf(*current).uid())
    return Conflict("the object has been replaced");
  if (options.dry_run().empty()) DeleteForClient(request, current);
  return {.code = 201};
}

ApiReply ObjectStore::Bind(const ApiRequest& request, const Object& current) {
  const auto& binding = dynamic_cast<const k8s::Binding&>(*request.body);
  const auto pod = std::make_shared<k8s::Pod>(dynamic_cast<const k8s::Pod&>(*current));
  if (pod->metadata().has_deletion_timestamp())
    return Conflict(Cat("pod ", request.name, " is being deleted"));
  if (!pod->spec().node_name().empty()) return Conflict(Cat("pod ", request.name, " is already assigned"));
  if (!pod->spec().scheduling_gates().empty()) return Conflict(Cat("pod ", request.name, " is gated"));

  pod->mutable_spec()->set_node_name(binding.target().name());
  pod->mutable_metadata()->mutable_annotations()->MergeFrom(binding.metadata().annotations());
  k8s::PodStatus& status = *pod->mutable_status();
  status.clear_nominated_node_name();
  k8s::PodCondition& scheduled = *status.add_conditions();
  scheduled.set_type("PodScheduled");
  scheduled.set_status("True");
  scheduled.mutable_last_transition_time()->set_seconds(now_());
  scheduled.set_reason("");
  scheduled.set_message("");
  JoinByType(*status.mutable_conditions());
  Store(kPods, pod);
  return {.code = 201};
}

ApiReply ObjectStore::Patch(const ApiRequest& request, const Object& current) {
  const MutableObject patch(current->New());
  if (const absl::Status parsed = FromJson(request.patch, *patch); !parsed.ok()) {
    return {.code = 400, .reason = "BadRequest", .message = std::string(parsed.message())};
  }
  if (!PreconditionsHold(MetaOf(*patch), MetaOf(*current))) return Conflict("the object has been modified");
  const MutableObject patched = CopyOf(*current);
  if (request.verb == Verb::kMergePatch) {
    ApplyMergePatch(request.patch, *patched);
    return {.code = 200, .object = Store(*request.type, patched)};
  }
  patched->MergeFrom(*patch);
  if (auto* pod = dynamic_cast<k8s::Pod*>(patched.get())) {
    JoinByType(*pod->mutable_status()->mutable_conditions());
  } else if (auto* group = dynamic_cast<k8s::PodGroup*>(patched.get())) {
    JoinByType(*group->mutable_status()->mutable_conditions());
  } else if (auto* old_group = dynamic_cast<k8s::PodGroupV1alpha2*>(patched.get())) {
    JoinByType(*old_group->mutable_status()->mutable_conditions());
  } else if (auto* composite = dynamic_cast<k8s::CompositePodGroup*>(patched.get())) {
    JoinByType(*composite->mutable_status()->mutable_conditions());
  } else if (auto* check = dynamic_cast<k8s::KueueAdmissionCheck*>(patched.get())) {
    JoinByType(*check->mutable_status()->mutable_conditions());
  } else if (auto* workload = dynamic_cast<k8s::KueueWorkload*>(patched.get())) {
    JoinBy(*workload->mutable_status()->mutable_admission_checks(),
           &k8s::KueueWorkload::AdmissionCheck::name);
  }
  return {.code = 200, .object = Store(*request.type, patched)};
}

}  // namespace muster::sim
