#include "sim/input/loader.h"

#include <array>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "base/text.h"
#include "proto/entries.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/owners.pb.h"
#include "proto/kinds/selecting.pb.h"
#include "proto/kinds/storage.pb.h"
#include "proto/kinds/workloads.pb.h"
#include "proto/node.pb.h"
#include "proto/pod_group.pb.h"
#include "sim/input/admission.h"
#include "sim/input/claims.h"
#include "sim/input/expansion_budget.h"
#include "sim/input/load_notes.h"
#include "sim/input/workloads.h"

namespace muster::sim {
namespace {

// Kubernetes' limit for the names of all kinds that are read here.
constexpr size_t kMaxNameLength = 253;

constexpr auto kClusterWideKinds = std::to_array<std::string_view>(
    {"AdmissionCheck", "CSIDriver", "CSINode", "DeviceClass", "DeviceTaintRule", "HyperNode", "Namespace",
     "Node", "NodePool", "Queue", "PersistentVolume", "PriorityClass", "ResourceFlavor", "ResourceSlice",
     "RuntimeClass", "StorageClass", "Topology", "VolumeAttachment"});

bool HasFinished(const Manifest& job, const Field& body) {
  return job.kind == "Job" &&
         std::ranges::any_of(body["status"]["conditions"].Items(), [](const Field& condition) {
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
    // Classes and LimitRanges go first, since the other objects' defaults come from them.
    const auto is_class = [](const Manifest& each) {
      return each.kind.ends_with("Class") || each.kind == "LimitRange";
    };
    const auto is_other = [&](const Manifest& each) { return !is_class(each) && !IsPod(each); };
    const auto makes_pods = [](const Manifest& each) { return IsPod(each) || IsWorkload(each); };
    ForEach(manifests, is_class, &Loader::AddObject);
    admission_.emplace(store_);
    ForEach(manifests, is_other, &Loader::AddObject);
    knows_storage_ = options_.whole_cluster || !store_.List(kStorageClasses).empty() ||
                     !store_.List(kPersistentVolumes).empty();
    for (const Object& pod : store_.List(kPods)) NoteOwners(dynamic_cast<const k8s::Pod&>(*pod));
    ForEach(manifests, makes_pods, &Loader::IndexManifest);
    ForEach(manifests, IsWorkload, &Loader::MeasureWorkload);
    // Pods arrive in the order of the files.
    ForEach(manifests, makes_pods, &Loader::AddPods);
    return status_;
  }

  std::vector<std::string> Notes() {
    const auto& classes = admission_->unknown_runtime_classes();
    notes_.unknown_runtime_classes.assign(classes.begin(), classes.end());
    return notes_.Messages(options_.scheduler_name);
  }

  k8s::Pod Model(const Field& pod_template, const std::string& ns) override {
    return admission_->Model(pod_template, ns);
  }

  void Repeat(int64_t count, const Field& count_field, absl::FunctionRef<void(int64_t)> make) override {
    for (int64_t index = 0; index < count && count_field.status().ok(); ++index) make(index);
  }

  void Create(k8s::Pod pod, const Field& pod_template) override {
    // Real controllers add a random suffix.
    k8s::ObjectMeta& meta = *pod.mutable_metadata();
    const std::string name = meta.name();
    while (store_.Find(kPods, meta.namespace_(), meta.name()) ||
           pod_keys_.contains(Cat(meta.namespace_(), "/", meta.name())))
      meta.set_name(
          Cat(name, ".", ++last_suffixes_.try_emplace(Cat(meta.namespace_(), "/", name), 1).first->second));
    Admission::MergeLabelKeys(pod_template, pod);
    Store(std::move(pod), pod_template);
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

  void SkipLaterStage() override { ++notes_.later_stages; }

 private:
  static bool IsPod(const Manifest& manifest) {
    return manifest.kind == "Pod" && manifest.api_version == "v1";
  }

  // Opens one of the chosen manifests at a time, and stops at the first error.
  void ForEach(std::span<const Manifest> manifests, absl::FunctionRef<bool(const Manifest&)> is_chosen,
               void (Loader::*visit)(const Manifest&, const Field&)) {
    for (const Manifest& manifest : manifests) {
      if (!status_.ok()) return;
      if (!is_chosen(manifest)) continue;
      const Field body = manifest.Open();
      (this->*visit)(manifest, body);
      status_ = body.status();
    }
  }

  void Identify(const Manifest& manifest, const Field& body, k8s::ObjectMeta& meta) {
    if (meta.name().empty() && !meta.generate_name().empty())
      meta.set_name(
          Cat(meta.generate_name(), generated_.try_emplace(&manifest, generated_.size()).first->second));
    if (meta.name().empty()) body["metadata"]["name"].Fail("expected a name");
    if (std::max({meta.name().size(), meta.namespace_().size(), meta.uid().size()}) > kMaxNameLength)
      body["metadata"].Fail(Cat("the name, namespace or UID is longer than ", kMaxNameLength, " characters"));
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

  k8s::ObjectMeta MetaIn(const Manifest& manifest, const Field& body) {
    k8s::ObjectMeta meta;
    Decode(body["metadata"], meta);
    Identify(manifest, body, meta);
    return meta;
  }

  // Returns the one version of the kind that the scheduler reads, or null. Sets `own` to the manifest's.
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

  void AddObject(const Manifest& manifest, const Field& body) {
    const ResourceType* own = nullptr;
    const ResourceType* home = HomeOf(manifest, own);
    if (home == nullptr) {
      if (!IsWorkload(manifest)) Skip(manifest);
      return;
    }
    std::unique_ptr<google::protobuf::Message> object(own->prototype().New());
    Decode(body, *object);
    if (home->prototype != own->prototype) object = std::make_unique<k8s::PodGroup>(NewestPodGroup(*object));
    k8s::ObjectMeta& meta = MutableMetaOf(*object);
    Identify(manifest, body, meta);
    if (auto* node = dynamic_cast<k8s::Node*>(object.get())) CompleteNode(body, *node);
    if (auto* claim = dynamic_cast<k8s::PersistentVolumeClaim*>(object.get()))
      ApplyDefaultStorageClass(*claim, store_);
    if (auto* volume = dynamic_cast<k8s::PersistentVolume*>(object.get());
        volume != nullptr && !volume->has_status())
      volume->mutable_status()->set_phase("Available");
    if (auto* group = dynamic_cast<k8s::PodGroup*>(object.get())) {
      const Field class_name = body["spec"]["priorityClassName"];
      if (class_name.present() && !group->spec().has_priority())
        group->mutable_spec()->set_priority(admission_->PriorityOf(class_name).value);
    }
    if (auto* job = dynamic_cast<k8s::Job*>(object.get()); job != nullptr && job->spec().suspend())
      job->mutable_spec()->clear_suspend();
    if (auto* set = dynamic_cast<k8s::JobSet*>(object.get())) set->mutable_spec()->clear_suspend();
    if (home == &kCronJobs || home == &kVolcanoJobs) ++notes_.skipped[manifest.kind];
    if (home == &kNamespaces) SetEntry(*meta.mutable_labels(), "kubernetes.io/metadata.name", meta.name());
    if (store_.Find(*home, meta.namespace_(), meta.name())) ++notes_.replaced;
    store_.Put(*home, *object);
  }

  void Skip(const Manifest& manifest) {
    if (manifest.kind.empty()) {
      ++notes_.skipped["without a kind"];
      return;
    }
    // A known kind in another version or group is probably a mistake, so the note names its apiVersion.
    const bool known = manifest.kind == "Job" || manifest.kind == "Deployment" ||
                       std::ranges::count(types_, manifest.kind, &ResourceType::kind) > 0;
    ++notes_.skipped[Truncated(known ? Cat(manifest.kind, " (", manifest.api_version, ")") : manifest.kind,
                               100)];
  }

  // Fills in what a kubelet would report, for a node that was written by hand.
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
    ++notes_.nodes_without_pods;
  }

  void NoteOwners(const k8s::Pod& pod) {
    for (std::string& key : WorkloadsOf(pod)) running_.insert(std::move(key));
  }

  // Records the pods and workloads in the input, since a dump has both a workload and its pods.
  void IndexManifest(const Manifest& manifest, const Field& body) {
    k8s::Pod stub;
    const k8s::ObjectMeta& meta = *stub.mutable_metadata() = MetaIn(manifest, body);
    if (IsPod(manifest)) {
      NoteOwners(stub);
      pod_keys_.insert(Cat(meta.namespace_(), "/", meta.name()));
    } else if (!workloads_
                    .insert_or_assign(WorkloadKey(manifest.kind, meta.namespace_(), meta.name()), &manifest)
                    .second) {
      ++notes_.replaced;
    }
  }

  // Decides whether the workload gets pods, and charges the budget for them.
  void MeasureWorkload(const Manifest& manifest, const Field& body) {
    const k8s::ObjectMeta meta = MetaIn(manifest, body);
    const std::string key = WorkloadKey(manifest.kind, meta.namespace_(), meta.name());
    const k8s::OwnerReference* owner = ControllerOf(meta);
    if (workloads_.at(key) != &manifest ||
        (owner != nullptr &&
         workloads_.contains(WorkloadKey(owner->kind(), meta.namespace_(), owner->name()))))
      return;
    // A LeaderWorkerSet's workers belong to their leader pod.
    if (running_.contains(key) || HasFinished(manifest, body) ||
        (owner != nullptr && owner->kind() == "Pod")) {
      ++notes_.unexpanded;
      return;
    }
    if (body["spec"]["suspend"].Bool(false)) ++notes_.suspended;
    budget_.ChargeWorkload(manifest, body, meta, *admission_);
    to_expand_.insert(&manifest);
  }

  void AddPods(const Manifest& manifest, const Field& body) {
    if (IsPod(manifest)) AddPod(manifest, body);
    if (to_expand_.contains(&manifest)) Expand(manifest, body, MetaIn(manifest, body), *this);
  }

  void AddPod(const Manifest& manifest, const Field& body) {
    k8s::Pod pod = admission_->Apply(body, options_.ns);
    k8s::ObjectMeta& meta = *pod.mutable_metadata();
    Identify(manifest, body, meta);
    Admission::MergeLabelKeys(body, pod);
    budget_.ChargePod(pod, body);
    if (!body.status().ok()) return;
    if (store_.Find(kPods, meta.namespace_(), meta.name())) {
      ++notes_.replaced;
      store_.Delete(kPods, meta.namespace_(), meta.name());
    }
    Store(std::move(pod), body);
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
  // By WorkloadKey: the last manifest of each workload, and the workloads that already have pods.
  absl::flat_hash_map<std::string, const Manifest*> workloads_;
  absl::flat_hash_set<std::string> running_;
  // "namespace/name" of the manifests' own pods, and of each UID's pod.
  absl::flat_hash_set<std::string> pod_keys_;
  absl::flat_hash_map<std::string, std::string> pod_uids_;
  // The last suffix that a taken "namespace/name" was given.
  absl::flat_hash_map<std::string, int> last_suffixes_;
  absl::flat_hash_set<const Manifest*> to_expand_;
  ExpansionBudget budget_{store_};
  absl::Status status_;
  LoadNotes notes_;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> Apply(std::span<const Manifest> manifests,
                                               const LoadOptions& options, FakeApiServer& server) {
  Loader loader(options, server);
  if (absl::Status status = loader.Run(manifests); !status.ok()) return status;
  return loader.Notes();
}

}  // namespace muster::sim
