#include "sim/input/pod_creator.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "proto/entries.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/selecting.pb.h"
#include "sim/input/claims.h"
#include "sim/input/expanders.h"

namespace muster::sim {
namespace {

std::string NameKey(const k8s::ObjectMeta& meta) { return Cat(meta.namespace_(), "/", meta.name()); }

}  // namespace

void Stamp(const std::string& kind, absl::Time now, k8s::ObjectMeta& meta) {
  if (meta.uid().empty()) meta.set_uid(Cat(kind, ".", meta.namespace_(), ".", meta.name()));
  if (!meta.has_creation_timestamp())
    meta.mutable_creation_timestamp()->set_seconds(absl::ToUnixSeconds(now));
}

std::string TitleOf(const std::string& kind, const k8s::ObjectMeta& meta) {
  return Cat(kind, " ", NameKey(meta));
}

PodCreator::PodCreator(const LoadOptions& options, ObjectStore& store, ObjectTypes& types,
                       Admission& admission, LoadNotes& notes)
    : options_(options),
      store_(store),
      types_(types),
      admission_(admission),
      notes_(notes),
      knows_storage_(options.whole_cluster || !store.List(kStorageClasses).empty() ||
                     !store.List(kPersistentVolumes).empty()) {
  for (const Object& pod : store.List(kPods)) {
    ReserveName(MetaOf(*pod));
    names_by_uid_[MetaOf(*pod).uid()] = NameKey(MetaOf(*pod));
  }
}

void PodCreator::ReserveName(const k8s::ObjectMeta& pod) { names_.insert(NameKey(pod)); }

void PodCreator::AddPod(k8s::Pod pod, const Field& source, const Turn& turn) {
  k8s::ObjectMeta& meta = *pod.mutable_metadata();
  Stamp("Pod", options_.now, meta);
  // A dumped pod may have been copied under another name.
  const std::string key = NameKey(meta);
  while (names_by_uid_.try_emplace(meta.uid(), key).first->second != key)
    meta.set_uid(Cat(meta.uid(), ".", key));
  if (pod.spec().node_name().empty()) {
    if (pod.spec().scheduler_name().empty()) {
      pod.mutable_spec()->set_scheduler_name(options_.scheduler_name);
      ++notes_.adopted;
    }
    CreateDeviceClaims(pod, store_);
    if (knows_storage_) CreateEphemeralClaims(pod, source, store_);
    if (!knows_storage_ && DropVolumeClaims(pod)) ++notes_.without_storage;
  }
  if (!store_.Find(kNamespaces, "", meta.namespace_())) {
    k8s::Namespace space;
    space.mutable_metadata()->set_name(meta.namespace_());
    SetEntry(*space.mutable_metadata()->mutable_labels(), "kubernetes.io/metadata.name", meta.namespace_());
    store_.Put(kNamespaces, space);
  }
  Store(kPods, pod, turn);
}

void PodCreator::AddWorkload(const Workload& workload) {
  const WorkloadKind& kind = *WorkloadKindOf(workload.manifest);
  workload_ = &workload;
  if (workload.admitted_by_kueue && kind.is_job) {
    k8s::ObjectMeta& meta = *admitted_.emplace().mutable_metadata() = ChildOf(workload.meta, "workload");
    meta.set_name(Cat(absl::AsciiStrToLower(workload.manifest.kind), "-", workload.meta.name()));
    workload.Own(meta);
  }
  kind.expand(workload, *this);
  if (admitted_ && admitted_->has_spec()) Store(types_.HomeOf(kKueueWorkloads), *admitted_, {});
  admitted_.reset();
  workload_ = nullptr;
}

k8s::Pod PodCreator::Model(const Field& pod_template, const std::string& ns, const Admission::Edit& edit) {
  return admission_.Model(pod_template, ns, edit);
}

void PodCreator::Repeat(int64_t count, const Field& count_field, absl::FunctionRef<void(int64_t)> make) {
  for (int64_t index = 0; index < count && count_field.status().ok(); ++index) make(index);
}

void PodCreator::Create(k8s::Pod pod, const Field& pod_template, const Turn& turn) {
  // Real controllers add a random suffix.
  k8s::ObjectMeta& meta = *pod.mutable_metadata();
  const std::string name = meta.name();
  const std::string key = NameKey(meta);
  while (!names_.insert(NameKey(meta)).second)
    meta.set_name(Cat(name, ".", ++last_suffixes_.try_emplace(key, 1).first->second));
  Admission::MergeLabelKeys(pod_template, pod);
  if (admitted_) JoinKueueWorkload(pod, turn.role);
  const bool is_ours = ChooseScheduler(pod);
  AddPod(std::move(pod), pod_template, is_ours ? turn : Turn{.sets = turn.sets});
}

bool PodCreator::ChooseScheduler(k8s::Pod& pod) {
  const std::string& name = pod.spec().scheduler_name();
  if (name.empty() || options_.profiles.empty() || !pod.spec().node_name().empty() ||
      std::ranges::count(options_.profiles, name) > 0)
    return true;
  // Operators impose these names to get a gang, so their users cannot write Muster's.
  const bool is_operators = name == "volcano" || name == "scheduler-plugins-scheduler";
  if (is_operators || options_.all_schedulers) {
    if (!options_.all_schedulers) notes_.operators_schedulers.insert(name);
    pod.mutable_spec()->set_scheduler_name(options_.scheduler_name);
    return true;
  }
  if (options_.omissions != nullptr) {
    options_.omissions->foreign.push_back(
        {pod.metadata().namespace_(), pod.metadata().name(), workload_->meta.name(), name});
  }
  return false;
}

void PodCreator::JoinKueueWorkload(k8s::Pod& pod, const std::string& role) {
  Label(pod, "kueue.x-k8s.io/podset", role);
  Annotate(pod, "kueue.x-k8s.io/workload", admitted_->metadata().name());
  auto& sets = *admitted_->mutable_spec()->mutable_pod_sets();
  auto& assignments = *admitted_->mutable_status()->mutable_admission()->mutable_pod_set_assignments();
  // The pods of one role are made one after the other.
  if (sets.empty() || sets.rbegin()->name() != role) {
    k8s::KueueWorkload::PodSet& set = *sets.Add();
    set.set_name(role);
    set.set_count(0);
    *set.mutable_template_()->mutable_metadata()->mutable_labels() = pod.metadata().labels();
    *set.mutable_template_()->mutable_metadata()->mutable_annotations() = pod.metadata().annotations();
    *set.mutable_template_()->mutable_spec() = pod.spec();
    assignments.Add()->set_name(role);
  }
  sets.rbegin()->set_count(sets.rbegin()->count() + 1);
  assignments.rbegin()->set_count(sets.rbegin()->count());
}

void PodCreator::CreateObject(const ResourceType& type, const google::protobuf::Message& object,
                              const Field& /*source*/, const std::vector<Await>& after) {
  Store(types_.HomeOf(type), object, {.after = after});
}

void PodCreator::CreateVolumeClaim(const std::string& ns, const std::string& name, const Field& spec) {
  sim::CreateVolumeClaim(ns, name, spec, nullptr, store_);
}

void PodCreator::NoteAssumedGroup() {
  notes_.with_assumed_group.push_back(TitleOf(workload_->manifest.kind, workload_->meta));
}

void PodCreator::Store(const ResourceType& type, const google::protobuf::Message& object, const Turn& turn) {
  if (options_.start_order != nullptr) {
    options_.start_order->Add(type, object, turn);
    return;
  }
  const auto is_later = [&](const Await& await) {
    return await.complete || later_stages_.contains(await.set);
  };
  if (std::ranges::any_of(turn.after, is_later)) {
    later_stages_.insert(turn.sets.begin(), turn.sets.end());
  } else {
    store_.Put(type, object);
  }
}

}  // namespace muster::sim
