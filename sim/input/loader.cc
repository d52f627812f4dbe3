#include "sim/input/loader.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/match.h>

#include "base/text.h"
#include "proto/entries.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/owners.pb.h"
#include "proto/kinds/storage.pb.h"
#include "proto/kinds/workloads.pb.h"
#include "proto/pod_group.pb.h"
#include "sim/input/claims.h"
#include "sim/input/expansion_budget.h"
#include "sim/input/field_check.h"
#include "sim/input/nodes.h"
#include "sim/input/pod_creator.h"

namespace muster::sim {
namespace {

// Kubernetes' limit for the names of all kinds that are read here.
constexpr size_t kMaxNameLength = 253;

bool IsPod(const Manifest& manifest) { return manifest.kind == "Pod" && manifest.api_version == "v1"; }
bool IsWorkload(const Manifest& manifest) { return WorkloadKindOf(manifest) != nullptr; }

std::string KeyOf(const Manifest& manifest, const k8s::ObjectMeta& meta) {
  return OwnerKey(manifest.api_version, manifest.kind, meta.namespace_(), meta.name());
}

bool IsAlive(const std::string& phase, const k8s::ObjectMeta& pod) {
  return phase != "Succeeded" && phase != "Failed" && !pod.has_deletion_timestamp();
}

bool IsFromCluster(const Field& body) { return body["metadata"]["uid"].present(); }

// Kueue has had its say on a job that comes from a cluster.
bool IsAdmittedByKueue(const Field& body, bool resume) {
  return IsQueuedInKueue(body) && (resume || !IsFromCluster(body));
}

void Resume(google::protobuf::Message& object) {
  if (auto* job = dynamic_cast<k8s::Job*>(&object)) job->mutable_spec()->clear_suspend();
  if (auto* set = dynamic_cast<k8s::JobSet*>(&object)) set->mutable_spec()->clear_suspend();
  if (auto* job = dynamic_cast<k8s::MpiJob*>(&object)) job->mutable_spec()->clear_run_policy();
}

class Loader {
 public:
  Loader(const LoadOptions& options, FakeApiServer& server)
      : options_(options), store_(server.store()), types_(server) {}

  absl::Status Run(std::span<const Manifest> manifests) {
    for (const Manifest& manifest : manifests) {
      const auto is_its = [&](const std::string& kind) {
        return absl::EqualsIgnoreCase(kind, manifest.kind);
      };
      if (std::ranges::any_of(options_.skipped_kinds, is_its)) {
        Skip(manifest);
      } else {
        manifests_.push_back(&manifest);
      }
    }
    // Classes and LimitRanges go first, since the other objects' defaults come from them.
    const auto is_class = [](const Manifest& each) {
      return each.kind.ends_with("Class") || each.kind == "LimitRange";
    };
    ForEach(is_class, &Loader::AddObject);
    admission_.emplace(store_);
    ForEach([&](const Manifest& each) { return !is_class(each) && !IsPod(each); }, &Loader::AddObject);
    creator_.emplace(options_, store_, types_, *admission_, notes_);
    for (const Object& object : store_.List(kPods)) {
      const auto& pod = dynamic_cast<const k8s::Pod&>(*object);
      owners_.AddPod(pod.metadata(), IsAlive(pod.status().phase(), pod.metadata()));
    }
    ForEach(IsPod, &Loader::IndexPod);
    ForEach([&](const Manifest& each) { return unexpandable_.contains(&each); }, &Loader::CheckUnexpandable);
    ForEach(IsWorkload, &Loader::CompareWithItsPods);
    ForEach(IsWorkload, &Loader::MeasureWorkload);
    // Pods arrive in the order of the files.
    ForEach([&](const Manifest& each) { return IsPod(each) || to_expand_.contains(&each); },
            &Loader::AddPods);
    if (status_.ok() && options_.start_order != nullptr) options_.start_order->Begin();
    return status_;
  }

  std::vector<std::string> Notes() {
    const auto& classes = admission_->unknown_runtime_classes();
    notes_.unknown_runtime_classes.assign(classes.begin(), classes.end());
    return notes_.Messages(options_.scheduler_name);
  }

 private:
  // Opens one of the chosen manifests at a time, and stops at the first error.
  void ForEach(absl::FunctionRef<bool(const Manifest&)> is_chosen,
               void (Loader::*visit)(const Manifest&, const Field&)) {
    for (const Manifest* manifest : manifests_) {
      if (!status_.ok()) return;
      if (!is_chosen(*manifest)) continue;
      const Field body = manifest->Open();
      (this->*visit)(*manifest, body);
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
    if (IsClusterWide(manifest.kind)) {
      meta.clear_namespace_();
    } else if (meta.namespace_().empty()) {
      meta.set_namespace_(options_.ns);
    }
    // As with kubectl apply, a workload that exists keeps its UID, by which its pods know it.
    const ResourceType* type = meta.uid().empty() && IsWorkload(manifest) ? types_.TypeOf(manifest) : nullptr;
    if (const Object before = type != nullptr ? store_.Find(*type, meta.namespace_(), meta.name()) : nullptr)
      meta.set_uid(MetaOf(*before).uid());
    Stamp(manifest.group() == kVolcanoJobs.group ? "VolcanoJob" : manifest.kind, options_.now, meta);
  }

  k8s::ObjectMeta MetaIn(const Manifest& manifest, const Field& body) {
    k8s::ObjectMeta meta;
    Decode(body["metadata"], meta);
    Identify(manifest, body, meta);
    return meta;
  }

  // An object of a kind that is not read need not have a name.
  k8s::ObjectMeta LooseMetaIn(const Field& body) const {
    k8s::ObjectMeta meta;
    if (const document::ValuePtr tree = body["metadata"].tree()) Decode(Field::Of(tree, ""), meta);
    if (meta.namespace_().empty()) meta.set_namespace_(options_.ns);
    return meta;
  }

  void AddObject(const Manifest& manifest, const Field& body) {
    if (manifest.kind.empty()) {
      if (body["apiVersion"].present() && DescribesPods(manifest, body)) body["kind"].Required();
      ++notes_.skipped["without a kind"];
      return;
    }
    const ResourceType* type = types_.TypeOf(manifest);
    const WorkloadKind* workload = WorkloadKindOf(manifest);
    if (workload != nullptr) {
      fields_.Check(body, workload->shape);
      const bool is_new =
          workloads_.insert_or_assign(KeyOf(manifest, MetaIn(manifest, body)), &manifest).second;
      if (!is_new && type == nullptr) ++notes_.replaced;
    } else if (type != nullptr) {
      fields_.Check(body, *type);
    }
    const k8s::ObjectMeta meta = LooseMetaIn(body);
    owners_.AddObject(KeyOf(manifest, meta), meta);
    if (type != nullptr) StoreObject(manifest, body, *type);
    if (workload != nullptr || (type != nullptr && type != &kReplicationControllers)) return;
    if (const std::string hint = type == nullptr ? types_.Misspelling(manifest) : ""; !hint.empty()) {
      body.Fail(
          Cat("no kind ", Quoted(manifest.kind), " of ", Quoted(manifest.api_version), " is known", hint));
    } else if (DescribesPods(manifest, body)) {
      unexpandable_.insert(&manifest);
    } else if (type == nullptr) {
      Skip(manifest);
    }
  }

  void StoreObject(const Manifest& manifest, const Field& body, const ResourceType& type) {
    const ResourceType& home = types_.HomeOf(type);
    std::unique_ptr<google::protobuf::Message> object(type.prototype().New());
    Decode(body, *object);
    if (home.prototype != type.prototype) object = std::make_unique<k8s::PodGroup>(NewestPodGroup(*object));
    k8s::ObjectMeta& meta = MutableMetaOf(*object);
    Identify(manifest, body, meta);
    if (auto* node = dynamic_cast<k8s::Node*>(object.get()); node != nullptr && CompleteNode(body, *node))
      ++notes_.nodes_without_pods;
    if (auto* claim = dynamic_cast<k8s::PersistentVolumeClaim*>(object.get()))
      ApplyDefaultStorageClass(*claim, store_);
    if (auto* volume = dynamic_cast<k8s::PersistentVolume*>(object.get());
        volume != nullptr && !volume->has_status())
      volume->mutable_status()->set_phase("Available");
    if (auto* group = dynamic_cast<k8s::PodGroup*>(object.get())) {
      const Field class_name = body["spec"]["priorityClassName"];
      if (class_name.present() && !group->spec().has_priority())
        group->mutable_spec()->set_priority(
            admission_->PriorityOf(LooseString(class_name), class_name).value);
    }
    if (IsWorkload(manifest) && (options_.resume || IsAdmittedByKueue(body, false))) Resume(*object);
    if (type.prototype == kTrainingRuntimes.prototype) runtimes_[KeyOf(manifest, meta)] = &manifest;
    if (&home == &kNamespaces) SetEntry(*meta.mutable_labels(), "kubernetes.io/metadata.name", meta.name());
    if (store_.Find(home, meta.namespace_(), meta.name())) ++notes_.replaced;
    store_.Put(home, *object);
  }

  void Skip(const Manifest& manifest) { ++notes_.skipped[Truncated(manifest.kind, 100)]; }

  void IndexPod(const Manifest& manifest, const Field& body) {
    fields_.Check(body, kPods);
    const k8s::ObjectMeta meta = MetaIn(manifest, body);
    owners_.AddPod(meta, IsAlive(body["status"]["phase"].String(), meta));
    creator_->ReserveName(meta);
    has_cluster_pods_ = has_cluster_pods_ || IsFromCluster(body);
  }

  // Skipping such an object drops nothing only if the input has what its controller made of it.
  void CheckUnexpandable(const Manifest& manifest, const Field& body) {
    const k8s::ObjectMeta meta = LooseMetaIn(body);
    const auto is_zero = [](const document::ValuePtr& parent, std::string_view key) {
      const document::Value* count = parent ? parent->Find(key) : nullptr;
      return count != nullptr && count->text == "0";
    };
    if (owners_.OwnsAnything(KeyOf(manifest, meta)) || (has_cluster_pods_ && !meta.uid().empty()) ||
        is_zero(body["spec"].tree(), "replicas") ||
        is_zero(body["status"].tree(), "desiredNumberScheduled")) {
      Skip(manifest);
      return;
    }
    body.Fail(
        Cat(Truncated(manifest.kind, 100), " ", Quoted(meta.name()), " of ", Quoted(manifest.api_version),
            " would have pods, and this kind cannot be expanded; give its pods too, or leave it out with "
            "--skip ",
            Truncated(manifest.kind, 100)));
  }

  Field RuntimeSpec(const ResourceType& type, const std::string& ns, const std::string& name) const {
    if (const auto given = runtimes_.find(OwnerKey("", std::string(type.kind), ns, name));
        given != runtimes_.end())
      return given->second->Open()["spec"];
    const auto stored = store_.Get<k8s::TrainingRuntime>(type, ns, name);
    return stored ? Field::Parse(stored->spec().text(), Cat(type.kind, " ", name)).value_or(Field())
                  : Field();
  }

  Workload WorkloadIn(const Manifest& manifest, const Field& body) {
    Workload workload{.manifest = manifest,
                      .body = body,
                      .spec = body["spec"],
                      .meta = MetaIn(manifest, body),
                      .groups = options_.groups,
                      .admitted_by_kueue = IsAdmittedByKueue(body, options_.resume)};
    if (!reruns_.contains(&manifest)) workload.existing = owners_.PodsOf(KeyOf(manifest, workload.meta));
    workload.has_namesake = [this, &manifest, ns = workload.meta.namespace_(),
                             name = workload.meta.name()](const std::string& kind) {
      return kind != manifest.kind && workloads_.contains(OwnerKey("", kind, ns, name));
    };
    workload.runtime_spec = [this, ns = workload.meta.namespace_()](const ResourceType& type,
                                                                    const std::string& name) {
      return RuntimeSpec(type, &type == &kTrainingRuntimes ? ns : "", name);
    };
    return workload;
  }

  // Whether the input shows that the workload's controller has done its work.
  bool HasItsPods(const Workload& workload) const {
    const Manifest& manifest = workload.manifest;
    const k8s::OwnerReference* owner = ControllerOf(workload.meta);
    if (workload.existing != nullptr) {
      return manifest.group() != "apps" || owner != nullptr ||
             workload.spec["replicas"].Int(1) <= std::ssize(workload.existing->alive);
    }
    // A LeaderWorkerSet's workers belong to their leader pod.
    if (HasEnded(workload.body) || (owner != nullptr && owner->kind() == "Pod")) return true;
    if (manifest.kind == "CronJob")
      return owners_.OwnsAnything(KeyOf(manifest, workload.meta)) ||
             (has_cluster_pods_ && IsFromCluster(workload.body));
    const Field status = workload.body["status"];
    const Field cluster =
        (manifest.kind == "RayService" ? status["activeServiceStatus"] : status)["rayClusterName"];
    return owners_.PodsOf(OwnerKey("", "RayCluster", workload.meta.namespace_(), cluster.String())) !=
           nullptr;
  }

  // A manifest that a user has written says what is wanted, which the input's pods of its name may not be. If
  // those have all ended it is a new run, and if they are too few the input contradicts itself.
  void CompareWithItsPods(const Manifest& manifest, const Field& body) {
    const Workload workload = WorkloadIn(manifest, body);
    const ExistingPods* pods = workload.existing;
    if (pods == nullptr || IsFromCluster(body) || body["status"].present() || manifest.group() == "apps" ||
        ControllerOf(workload.meta) != nullptr || workloads_.at(KeyOf(manifest, workload.meta)) != &manifest)
      return;
    const std::string& ns = workload.meta.namespace_();
    if (pods->alive.empty()) {
      reruns_.insert(&manifest);
      for (const std::string& name : pods->ended) {
        of_earlier_runs_.emplace(ns, name);
        store_.Delete(kPods, ns, name);
      }
      return;
    }
    const int64_t given = std::ssize(pods->alive) + std::ssize(pods->ended);
    if (const int64_t wanted = ExpansionBudget(store_).ChargeWorkload(workload, *admission_); wanted > given)
      body.Fail(Cat(TitleOf(manifest.kind, workload.meta), " has ", Counted(wanted, "pod"),
                    ", and the input has ", given,
                    " of that name already; rename it to try it as a new job, or leave it out"));
  }

  // Decides whether the workload gets pods, and charges the budget for them.
  void MeasureWorkload(const Manifest& manifest, const Field& body) {
    const Workload workload = WorkloadIn(manifest, body);
    const k8s::ObjectMeta& meta = workload.meta;
    const k8s::OwnerReference* owner = ControllerOf(meta);
    // A workload speaks for those that it owns, except that each Job of a CronJob is a run of its own.
    if (workloads_.at(KeyOf(manifest, meta)) != &manifest ||
        (owner != nullptr && owner->kind() != "CronJob" &&
         workloads_.contains(
             OwnerKey(owner->api_version(), owner->kind(), meta.namespace_(), owner->name()))))
      return;
    const std::string title = TitleOf(manifest.kind, meta);
    if (HasItsPods(workload)) {
      notes_.unexpanded.push_back(title);
      return;
    }
    workload.spec.Required();
    const bool suspended = IsSuspended(body);
    // Kueue does not lift the suspension of a CronJob itself.
    const bool lifted =
        workload.admitted_by_kueue && !(manifest.kind == "CronJob" && workload.spec["suspend"].Bool(false));
    if (suspended && !lifted && !options_.resume) {
      notes_.suspended.push_back(title);
      if (options_.omissions != nullptr)
        options_.omissions->suspended.push_back({manifest.kind, meta.namespace_(), meta.name()});
      return;
    }
    if (workload.admitted_by_kueue) notes_.admitted.push_back(title);
    if (suspended && !lifted) notes_.resumed.push_back(title);
    budget_.ChargeWorkload(workload, *admission_);
    to_expand_.insert(&manifest);
  }

  void AddPods(const Manifest& manifest, const Field& body) {
    if (!IsPod(manifest)) {
      creator_->AddWorkload(WorkloadIn(manifest, body));
      return;
    }
    k8s::Pod pod = admission_->Apply(body, options_.ns);
    k8s::ObjectMeta& meta = *pod.mutable_metadata();
    Identify(manifest, body, meta);
    Admission::MergeLabelKeys(body, pod);
    budget_.ChargePod(pod, body);
    if (!body.status().ok() || of_earlier_runs_.contains(std::pair(meta.namespace_(), meta.name()))) return;
    if (store_.Find(kPods, meta.namespace_(), meta.name())) {
      ++notes_.replaced;
      store_.Delete(kPods, meta.namespace_(), meta.name());
    }
    creator_->AddPod(std::move(pod), body);
  }

  const LoadOptions& options_;
  ObjectStore& store_;
  ObjectTypes types_;
  FieldCheck fields_;
  std::vector<const Manifest*> manifests_;
  std::optional<Admission> admission_;
  LoadNotes notes_;
  std::optional<PodCreator> creator_;
  OwnerGraph owners_;
  bool has_cluster_pods_ = options_.whole_cluster;
  // Numbers the objects that have only a generateName.
  absl::flat_hash_map<const Manifest*, size_t> generated_;
  // By OwnerKey, the last manifest of each.
  absl::flat_hash_map<std::string, const Manifest*> workloads_;
  absl::flat_hash_map<std::string, const Manifest*> runtimes_;
  absl::flat_hash_set<const Manifest*> unexpandable_;
  absl::flat_hash_set<const Manifest*> to_expand_;
  absl::flat_hash_set<const Manifest*> reruns_;
  absl::flat_hash_set<std::pair<std::string, std::string>> of_earlier_runs_;  // The ended pods of those.
  ExpansionBudget budget_{store_};
  absl::Status status_;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> Apply(std::span<const Manifest> manifests,
                                               const LoadOptions& options, FakeApiServer& server) {
  Loader loader(options, server);
  if (absl::Status status = loader.Run(manifests); !status.ok()) return status;
  return loader.Notes();
}

}  // namespace muster::sim
