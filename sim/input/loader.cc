#include "sim/input/loader.h"

#include <array>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>

#include "base/text.h"
#include "proto/admission_types.h"
#include "proto/group_types.h"
#include "proto/node.pb.h"
#include "proto/pod_group.pb.h"
#include "proto/selecting.pb.h"
#include "proto/selecting_types.h"
#include "proto/storage.pb.h"
#include "proto/storage_types.h"
#include "sim/input/admission.h"
#include "sim/input/claims.h"
#include "sim/input/entries.h"
#include "sim/input/workloads.h"

namespace muster::sim {
namespace {

constexpr auto kClusterWideKinds = std::to_array<std::string_view>(
    {"CSIDriver", "CSINode", "DeviceClass", "DeviceTaintRule", "Namespace", "Node", "PersistentVolume",
     "PriorityClass", "ResourceFlavor", "ResourceSlice", "RuntimeClass", "StorageClass", "Topology",
     "VolumeAttachment"});

bool HasFinished(const Manifest& job) {
  return job.kind == "Job" &&
         std::ranges::any_of(job.body["status"]["conditions"].Items(), [](const Field& condition) {
           const std::string type = condition["type"].String();
           return (type == "Complete" || type == "Failed") && LooseString(condition["status"]) == "True";
         });
}

class Loader final : public PodSink {
 public:
  Loader(const LoadOptions& options, FakeApiServer& server)
      : options_(options), server_(server), store_(server.store()) {
    for (const WatchSpec& spec : server.watches()) types_.push_back(spec.type);
    types_.insert(types_.end(), kAdmissionTypes.begin(), kAdmissionTypes.end());
    for (const Object& pod : store_.List(kPods))
      pod_uids_[MetaOf(*pod).uid()] = Cat(MetaOf(*pod).namespace_(), "/", MetaOf(*pod).name());
  }

  absl::Status Run(std::span<const Manifest> manifests) {
    // What the others' defaults come from goes first.
    const auto is_class = [](const Manifest& each) {
      return each.kind.ends_with("Class") || each.kind == "LimitRange";
    };
    for (const Manifest& manifest : manifests) {
      if (is_class(manifest)) AddObject(manifest);
    }
    admission_.emplace(store_);
    for (const Manifest& manifest : manifests) {
      if (!is_class(manifest) && !IsPod(manifest)) AddObject(manifest);
    }
    knows_storage_ = options_.whole_cluster || !store_.List(kStorageClasses).empty() ||
                     !store_.List(kPersistentVolumes).empty();
    Survey(manifests);
    // Pods arrive in the order of the files.
    for (const Manifest& manifest : manifests) {
      if (IsPod(manifest)) AddPod(manifest);
      if (IsWorkload(manifest)) AddWorkload(manifest);
      if (absl::Status status = manifest.body.status(); !status.ok()) return status;
    }
    return absl::OkStatus();
  }

  std::vector<std::string> Notes() const {
    std::vector<std::string> notes;
    const auto count = [&](size_t number, std::string_view noun, std::string_view rest) {
      if (number > 0) notes.push_back(Cat(Counted(static_cast<int64_t>(number), noun), rest));
    };
    if (!skipped_.empty()) {
      const auto counted = [](std::string* out, const auto& entry) {
        *out += Cat(entry.second, " ", entry.first);
      };
      notes.push_back(
          Cat("skipped, as nothing here reads or expands them: ", absl::StrJoin(skipped_, ", ", counted)));
    }
    count(replaced_, "object", " replaced another of the same name");
    count(unexpanded_, "workload", " had pods already or had finished, and got no more");
    count(suspended_, "suspended workload", " counted as resumed");
    count(adopted_, "pod",
          Cat(" named no scheduler; schedulerName: ", options_.scheduler_name, " is assumed"));
    count(nodes_without_pods_, "node", " had no capacity for pods; 110 is assumed");
    count(without_storage_, "pod",
          " had volume claims, which are ignored as the input has no StorageClass or PersistentVolume");
    for (const std::string& name : admission_->unknown_runtime_classes())
      notes.push_back(
          Cat("RuntimeClass ", Quoted(name), " is not in the input, so it adds no overhead or selector"));
    return notes;
  }

  k8s::Pod Model(const Field& pod_template, const std::string& ns) override {
    k8s::Pod pod = admission_->Admit(pod_template.Required(), ns);
    k8s::ObjectMeta meta;
    meta.set_namespace_(ns);
    *meta.mutable_labels() = pod.metadata().labels();
    *meta.mutable_annotations() = pod.metadata().annotations();
    *pod.mutable_metadata() = meta;
    return pod;
  }

  bool Create(k8s::Pod pod, const Field& pod_template) override {
    if (++pods_made_ > kMostLoadedPods)
      pod_template.Fail(Cat("the workloads have more than ", kMostLoadedPods, " pods"));
    if (!pod_template.status().ok()) return false;
    // Real controllers add a random suffix.
    k8s::ObjectMeta& meta = *pod.mutable_metadata();
    const std::string name = meta.name();
    for (int again = 2; store_.Find(kPods, meta.namespace_(), meta.name()) ||
                        pod_keys_.contains(Cat(meta.namespace_(), "/", meta.name()));
         ++again)
      meta.set_name(Cat(name, ".", again));
    Store(std::move(pod), pod_template);
    return true;
  }

  void CreateVolumeClaim(const std::string& ns, const std::string& name, const Field& spec) override {
    sim::CreateVolumeClaim(ns, name, spec, nullptr, store_);
  }

  void CreateReplicaSet(const k8s::ObjectMeta& meta, const k8s::LabelSelector& selector) override {
    k8s::SelectingBySelector set;
    *set.mutable_metadata() = meta;
    *set.mutable_spec()->mutable_selector() = selector;
    store_.Put(kReplicaSets, set);
  }

 private:
  static bool IsPod(const Manifest& manifest) {
    return manifest.kind == "Pod" && manifest.api_version == "v1";
  }

  void Identify(const Manifest& manifest, k8s::ObjectMeta& meta) {
    if (meta.name().empty() && !meta.generate_name().empty())
      meta.set_name(
          Cat(meta.generate_name(), generated_.try_emplace(&manifest, generated_.size()).first->second));
    if (meta.name().empty()) manifest.body["metadata"]["name"].Fail("expected a name");
    if (std::ranges::count(kClusterWideKinds, manifest.kind) > 0) {
      meta.clear_namespace_();
    } else if (meta.namespace_().empty()) {
      meta.set_namespace_(options_.ns);
    }
    Stamp(manifest.kind, meta);
  }

  void Stamp(const std::string& kind, k8s::ObjectMeta& meta) const {
    if (meta.uid().empty()) meta.set_uid(Cat(kind, ".", meta.namespace_(), ".", meta.name()));
    if (!meta.has_creation_timestamp())
      meta.mutable_creation_timestamp()->set_seconds(absl::ToUnixSeconds(options_.now));
  }

  k8s::ObjectMeta MetaIn(const Manifest& manifest) {
    k8s::ObjectMeta meta;
    Decode(manifest.body["metadata"], meta);
    Identify(manifest, meta);
    return meta;
  }

  // The scheduler reads one version of a kind, so all go there. Null if it reads none, or not this one.
  const ResourceType* HomeOf(const Manifest& manifest, const ResourceType*& own) {
    const ResourceType* home = nullptr;
    for (const ResourceType* type : types_) {
      if (type->kind != manifest.kind || type->group != manifest.group()) continue;
      if (type->ApiVersion() == manifest.api_version) own = type;
      if (home == nullptr || (!server_.Serves(*home) && server_.Serves(*type))) home = type;
    }
    if (own == nullptr) return nullptr;
    const bool converts = home->prototype == own->prototype || home->prototype == kPodGroups.prototype;
    if (!converts) home = own;
    if (!server_.Serves(*home)) server_.SetServed(*home, true);
    return home;
  }

  void AddObject(const Manifest& manifest) {
    const ResourceType* own = nullptr;
    const ResourceType* home = HomeOf(manifest, own);
    if (home == nullptr) {
      if (!IsWorkload(manifest)) Skip(manifest);
      return;
    }
    std::unique_ptr<google::protobuf::Message> object(own->prototype().New());
    Decode(manifest.body, *object);
    if (home->prototype != own->prototype) object = std::make_unique<k8s::PodGroup>(NewestPodGroup(*object));
    k8s::ObjectMeta& meta = MutableMetaOf(*object);
    Identify(manifest, meta);
    if (auto* node = dynamic_cast<k8s::Node*>(object.get())) CompleteNode(manifest.body, *node);
    if (auto* claim = dynamic_cast<k8s::PersistentVolumeClaim*>(object.get()))
      ApplyDefaultStorageClass(*claim, store_);
    if (auto* volume = dynamic_cast<k8s::PersistentVolume*>(object.get());
        volume != nullptr && !volume->has_status())
      volume->mutable_status()->set_phase("Available");
    if (auto* group = dynamic_cast<k8s::PodGroup*>(object.get())) {
      const Field class_name = manifest.body["spec"]["priorityClassName"];
      if (class_name.present() && !group->spec().has_priority())
        group->mutable_spec()->set_priority(admission_->PriorityOf(class_name).value);
    }
    if (home == &kNamespaces) SetEntry(*meta.mutable_labels(), "kubernetes.io/metadata.name", meta.name());
    if (store_.Find(*home, meta.namespace_(), meta.name())) ++replaced_;
    store_.Put(*home, *object);
  }

  void Skip(const Manifest& manifest) {
    if (manifest.kind.empty()) {
      ++skipped_["without a kind"];
      return;
    }
    // A kind that is read in another version or group is more likely a mistake than not.
    const bool known = manifest.kind == "Job" || manifest.kind == "Deployment" ||
                       std::ranges::count(types_, manifest.kind, &ResourceType::kind) > 0;
    ++skipped_[Truncated(known ? Cat(manifest.kind, " (", manifest.api_version, ")") : manifest.kind, 100)];
  }

  // What a kubelet would have said of a node that is written by hand.
  void CompleteNode(const Field& body, k8s::Node& node) {
    auto& allocatable = *node.mutable_status()->mutable_allocatable();
    if (allocatable.empty()) {
      for (const auto& [name, amount] : body["status"]["capacity"].Entries()) {
        k8s::QuantityEntry& entry = *allocatable.Add();
        entry.set_key(name);
        Decode(amount, *entry.mutable_value());
      }
    }
    if (body["metadata"]["uid"].present()) return;
    auto& labels = *node.mutable_metadata()->mutable_labels();
    if (FindEntry(labels, "kubernetes.io/hostname") == nullptr)
      SetEntry(labels, "kubernetes.io/hostname", node.metadata().name());
    if (FindEntry(allocatable, "pods") != nullptr) return;
    k8s::QuantityEntry& pods = *allocatable.Add();
    pods.set_key("pods");
    pods.mutable_value()->set_text("110");
    ++nodes_without_pods_;
  }

  // A dump has a workload, what its controller made, and the pods.
  void Survey(std::span<const Manifest> manifests) {
    const auto note_owners = [&](const k8s::Pod& pod) {
      for (std::string& key : WorkloadsOf(pod)) running_.insert(std::move(key));
    };
    for (const Object& pod : store_.List(kPods)) note_owners(dynamic_cast<const k8s::Pod&>(*pod));
    for (const Manifest& manifest : manifests) {
      if (!IsPod(manifest) && !IsWorkload(manifest)) continue;
      k8s::Pod stub;
      const k8s::ObjectMeta& meta = *stub.mutable_metadata() = MetaIn(manifest);
      if (IsPod(manifest)) {
        note_owners(stub);
        pod_keys_.insert(Cat(meta.namespace_(), "/", meta.name()));
      } else if (!workloads_
                      .insert_or_assign(WorkloadKey(manifest.kind, meta.namespace_(), meta.name()), &manifest)
                      .second) {
        ++replaced_;
      }
    }
  }

  void AddWorkload(const Manifest& manifest) {
    const k8s::ObjectMeta meta = MetaIn(manifest);
    const std::string key = WorkloadKey(manifest.kind, meta.namespace_(), meta.name());
    const k8s::OwnerReference* owner = ControllerOf(meta);
    if (workloads_.at(key) != &manifest ||
        (owner != nullptr &&
         workloads_.contains(WorkloadKey(owner->kind(), meta.namespace_(), owner->name()))))
      return;
    // A LeaderWorkerSet's workers belong to their leader pod.
    if (running_.contains(key) || HasFinished(manifest) || (owner != nullptr && owner->kind() == "Pod")) {
      ++unexpanded_;
      return;
    }
    if (manifest.body["spec"]["suspend"].Bool(false)) ++suspended_;
    Expand(manifest, meta, *this);
  }

  void AddPod(const Manifest& manifest) {
    k8s::Pod pod = admission_->Admit(manifest.body, options_.ns);
    k8s::ObjectMeta& meta = *pod.mutable_metadata();
    Identify(manifest, meta);
    if (store_.Find(kPods, meta.namespace_(), meta.name())) {
      ++replaced_;
      store_.Delete(kPods, meta.namespace_(), meta.name());
    }
    Store(std::move(pod), manifest.body);
  }

  void Store(k8s::Pod pod, const Field& source) {
    k8s::ObjectMeta& meta = *pod.mutable_metadata();
    Stamp("Pod", meta);
    // A dumped pod may have been copied under another name.
    const std::string key = Cat(meta.namespace_(), "/", meta.name());
    while (pod_uids_.try_emplace(meta.uid(), key).first->second != key)
      meta.set_uid(Cat(meta.uid(), ".", key));
    if (pod.spec().node_name().empty()) {
      if (pod.spec().scheduler_name().empty()) {
        pod.mutable_spec()->set_scheduler_name(options_.scheduler_name);
        ++adopted_;
      }
      CreateDeviceClaims(pod, store_);
      if (knows_storage_) CreateEphemeralClaims(pod, source, store_);
      if (!knows_storage_ && DropVolumeClaims(pod)) ++without_storage_;
    }
    Admission::MergeLabelKeys(source, pod);
    if (!store_.Find(kNamespaces, "", meta.namespace_())) {
      k8s::Namespace space;
      space.mutable_metadata()->set_name(meta.namespace_());
      SetEntry(*space.mutable_metadata()->mutable_labels(), "kubernetes.io/metadata.name", meta.namespace_());
      store_.Put(kNamespaces, space);
    }
    store_.Put(kPods, pod);
  }

  const LoadOptions& options_;
  FakeApiServer& server_;
  ObjectStore& store_;
  std::vector<const ResourceType*> types_;
  std::optional<Admission> admission_;
  bool knows_storage_ = false;
  // Numbers the objects that have only a generateName.
  absl::flat_hash_map<const Manifest*, size_t> generated_;
  // By WorkloadKey: the last manifest of each, and those that have pods.
  absl::flat_hash_map<std::string, const Manifest*> workloads_;
  absl::flat_hash_set<std::string> running_;
  // "namespace/name" of the manifests' own pods, and of each UID's pod.
  absl::flat_hash_set<std::string> pod_keys_;
  absl::flat_hash_map<std::string, std::string> pod_uids_;
  size_t pods_made_ = 0;

  // For the notes.
  std::map<std::string, size_t> skipped_;
  size_t replaced_ = 0;
  size_t unexpanded_ = 0;
  size_t suspended_ = 0;
  size_t adopted_ = 0;
  size_t nodes_without_pods_ = 0;
  size_t without_storage_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> Apply(std::span<const Manifest> manifests,
                                               const LoadOptions& options, FakeApiServer& server) {
  Loader loader(options, server);
  if (absl::Status status = loader.Run(manifests); !status.ok()) return status;
  return loader.Notes();
}

}  // namespace muster::sim
