#include "sim/input/node_changes.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "proto/entries.h"
#include "proto/kinds/devices.pb.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/storage.pb.h"
#include "sim/input/claims.h"
#include "sim/input/ownership.h"

namespace muster::sim {
namespace {

constexpr const char* kHostname = "kubernetes.io/hostname";
constexpr size_t kMaxCopiedBytes = size_t{2} << 30U;

bool HasPodEnded(const k8s::Pod& pod) {
  return pod.status().phase() == "Succeeded" || pod.status().phase() == "Failed";
}

// A DaemonSet's pod, or a static one.
bool BelongsToNode(const k8s::Pod& pod) {
  const k8s::OwnerReference* owner = ControllerOf(pod.metadata());
  return owner != nullptr && (owner->kind() == "DaemonSet" || owner->kind() == "Node");
}

template <typename Entries, typename Predicate>
void EraseEntries(Entries& entries, Predicate predicate) {
  entries.erase(std::remove_if(entries.begin(), entries.end(), predicate), entries.end());
}

void Rename(k8s::ObjectMeta& meta, const std::string& name) {
  meta.set_name(name);
  meta.set_uid(Cat("added.", meta.namespace_(), ".", name));
  meta.clear_deletion_timestamp();
}

// Chooses the domain of each new node, at each level.
class DomainFiller {
 public:
  DomainFiller(const NodeCopies& copies, const ObjectStore& store) {
    // Names of racks may repeat across blocks, so a domain is known by its whole path.
    std::vector<std::map<std::string, int64_t>> sizes(copies.levels.size());
    levels_.resize(copies.levels.size());
    for (const Object& node : store.List(kNodes)) {
      std::string path;
      for (size_t i = 0; i < levels_.size(); ++i) {
        const std::string* value = FindEntry(MetaOf(*node).labels(), copies.levels[i]);
        if (value == nullptr) continue;
        levels_[i].taken.insert(*value);
        levels_[i].limit = std::max(levels_[i].limit, ++sizes[i][path += Cat("/", *value)]);
      }
    }
    std::string path;
    for (size_t i = 0; i < levels_.size(); ++i) {
      Level& level = levels_[i];
      level.key = copies.levels[i];
      const std::string* value = FindEntry(copies.model->metadata().labels(), level.key);
      if (value == nullptr) continue;
      level.value = *value;
      // The only domain of a level says nothing about how large one can be.
      if (sizes[i].size() < 2) level.limit = INT64_MAX;
      level.size = sizes[i][path += Cat("/", *value)];
    }
  }

  void Place(k8s::Node& node) {
    bool is_new = false;
    for (Level& level : levels_) {
      if (level.value.empty()) continue;
      is_new = is_new || level.size >= level.limit;
      if (is_new) level.size = 0;
      while (is_new && !level.taken.insert(level.value = Cat("new-", ++level.opened)).second) continue;
      ++level.size;
      SetEntry(*node.mutable_metadata()->mutable_labels(), level.key, level.value);
    }
  }

 private:
  struct Level {
    std::string key;
    std::string value;  // The domain that is being filled; empty if the model is in none.
    int64_t size = 0;
    int64_t limit = 0;
    int64_t opened = 0;
    std::set<std::string> taken;
  };

  std::vector<Level> levels_;
};

// What a node brings along.
struct NodeParts {
  NodeParts(const std::string& node, const ObjectStore& store)
      : storage(store.Get<k8s::CsiNode>(kCsiNodes, "", node)) {
    for (const Object& object : store.List(kPods)) {
      const auto& pod = dynamic_cast<const k8s::Pod&>(*object);
      if (pod.spec().node_name() != node || !BelongsToNode(pod) || HasPodEnded(pod) ||
          pod.metadata().has_deletion_timestamp())
        continue;
      k8s::Pod& daemon = daemons.emplace_back(pod);
      daemon.mutable_spec()->clear_resource_claims();
      daemon.mutable_spec()->clear_volumes();
      bytes += daemon.SpaceUsedLong();
    }
    for (const Object& object : store.List(kResourceSlices)) {
      const auto& slice = dynamic_cast<const k8s::ResourceSlice&>(*object);
      if (slice.spec().node_name() == node) bytes += slices.emplace_back(slice).SpaceUsedLong();
    }
  }

  void CopyTo(const std::string& node, ObjectStore& store) const {
    for (k8s::Pod daemon : daemons) {
      Rename(*daemon.mutable_metadata(), Cat(daemon.metadata().name(), ".", node));
      daemon.mutable_spec()->set_node_name(node);
      store.Put(kPods, daemon);
    }
    for (k8s::ResourceSlice slice : slices) {
      Rename(*slice.mutable_metadata(), Cat(slice.metadata().name(), ".", node));
      slice.mutable_spec()->set_node_name(node);
      slice.mutable_spec()->mutable_pool()->set_name(Cat(slice.spec().pool().name(), ".", node));
      store.Put(kResourceSlices, slice);
    }
    if (!storage) return;
    k8s::CsiNode drivers = *storage;
    Rename(*drivers.mutable_metadata(), node);
    store.Put(kCsiNodes, drivers);
  }

  std::shared_ptr<const k8s::CsiNode> storage;
  std::vector<k8s::Pod> daemons;
  std::vector<k8s::ResourceSlice> slices;
  size_t bytes = 0;
};

k8s::Node AsNew(k8s::Node node) {
  node.mutable_spec()->clear_unschedulable();
  EraseEntries(*node.mutable_spec()->mutable_taints(), [](const k8s::Taint& taint) {
    return taint.key().starts_with("node.kubernetes.io/") || taint.key().ends_with("ByClusterAutoscaler") ||
           taint.key() == "karpenter.sh/disrupted";
  });
  EraseEntries(*node.mutable_metadata()->mutable_annotations(),
               [](const k8s::StringEntry& entry) { return entry.key() == "muster.sched/maintenance"; });
  node.mutable_status()->clear_images();
  return node;
}

// Returns the pod as its controller would make it again.
k8s::Pod Successor(k8s::Pod pod, absl::Time now) {
  k8s::ObjectMeta& meta = *pod.mutable_metadata();
  meta.set_uid(Cat(meta.uid(), ".again"));
  meta.mutable_creation_timestamp()->set_seconds(absl::ToUnixSeconds(now));
  // These controllers pin a pod to the domain that its group had.
  std::set<std::string> pins;
  for (const k8s::StringEntry& entry : meta.annotations()) {
    if (entry.key().ends_with("exclusive-topology")) pins.insert(entry.value());
    if (entry.key().starts_with("kueue.x-k8s.io/podset-") && entry.key().ends_with("-topology"))
      pins.insert({entry.value(), kHostname});
  }
  EraseEntries(*pod.mutable_spec()->mutable_node_selector(),
               [&](const k8s::StringEntry& entry) { return pins.contains(entry.key()); });
  EraseEntries(*meta.mutable_annotations(), [](const k8s::StringEntry& entry) {
    return entry.key() == "muster.sched/bound-at" || entry.key() == "muster.sched/commit" ||
           entry.key() == "muster.sched/group-uid" || entry.key() == "muster.sched/backfilled";
  });
  // The claim of an ephemeral volume went with the pod, and its template is not known.
  EraseEntries(*pod.mutable_spec()->mutable_volumes(),
               [](const k8s::Volume& volume) { return volume.source().has_ephemeral(); });
  pod.mutable_spec()->clear_node_name();
  pod.clear_status();
  return pod;
}

}  // namespace

absl::StatusOr<std::vector<NodeObject>> AddCopies(const NodeCopies& copies, ObjectStore& store) {
  const std::string& model_name = copies.model->metadata().name();
  const k8s::Node model = AsNew(*copies.model);
  const NodeParts parts(model_name, store);
  if ((parts.bytes + model.SpaceUsedLong()) * static_cast<size_t>(copies.count) > kMaxCopiedBytes) {
    return absl::InvalidArgumentError(Cat("the copies, with their pods and devices, would take more than ",
                                          kMaxCopiedBytes >> 30U, " GiB"));
  }
  DomainFiller domains(copies, store);
  std::vector<NodeObject> added;
  for (int64_t number = 1; std::ssize(added) < copies.count; ++number) {
    const std::string name = Cat("added-", number);
    if (store.Find(kNodes, "", name)) continue;
    k8s::Node node = model;
    Rename(*node.mutable_metadata(), name);
    for (k8s::StringEntry& label : *node.mutable_metadata()->mutable_labels()) {
      if (label.key() == kHostname || label.value() == model_name) label.set_value(name);
    }
    domains.Place(node);
    store.Put(kNodes, node);
    parts.CopyTo(name, store);
    added.push_back(store.Get<k8s::Node>(kNodes, "", name));
  }
  return added;
}

Removal RemoveNodes(std::span<const NodeObject> nodes, std::span<const std::string> profiles, absl::Time now,
                    ObjectStore& store) {
  std::set<std::string> names;
  for (const NodeObject& node : nodes) names.insert(node->metadata().name());
  Removal removal;
  std::set<std::string> gone;
  std::vector<k8s::Pod> successors;
  for (const Object& object : store.List(kPods)) {
    const auto& pod = dynamic_cast<const k8s::Pod&>(*object);
    const k8s::ObjectMeta& meta = pod.metadata();
    if (!names.contains(pod.spec().node_name()) || HasPodEnded(pod)) continue;
    store.Delete(kPods, meta.namespace_(), meta.name());
    gone.insert(meta.uid());
    if (BelongsToNode(pod) || meta.has_deletion_timestamp()) continue;
    if (ControllerOf(meta) != nullptr) {
      successors.push_back(Successor(pod, now));
    } else {
      removal.lost.push_back({meta.namespace_(), meta.name(), pod.spec().node_name()});
    }
  }
  ReleaseDeviceClaims(gone, store);
  for (const Object& object : store.List(kResourceSlices)) {
    if (names.contains(dynamic_cast<const k8s::ResourceSlice&>(*object).spec().node_name()))
      store.Delete(kResourceSlices, "", MetaOf(*object).name());
  }
  for (const std::string& name : names) store.Delete(kNodes, "", name);
  for (k8s::Pod& pod : successors) {
    if (std::ranges::count(profiles, pod.spec().scheduler_name()) == 0)
      pod.mutable_spec()->set_scheduler_name(profiles.front());
    CreateDeviceClaims(pod, store);
    const auto is_unknown = [&](const k8s::Volume& volume) {
      const k8s::VolumeSource& source = volume.source();
      return source.has_persistent_volume_claim() &&
             !store.Find(kVolumeClaims, pod.metadata().namespace_(),
                         source.persistent_volume_claim().claim_name());
    };
    // The pod ran with its claims, so those that the input lacks must not keep it waiting.
    EraseEntries(*pod.mutable_spec()->mutable_volumes(), is_unknown);
    store.Put(kPods, pod);
  }
  removal.recreated = std::ssize(successors);
  return removal;
}

std::vector<Omissions::PodOnNode> StrandedPods(const ObjectStore& store) {
  std::vector<Omissions::PodOnNode> stranded;
  for (const Object& object : store.List(kPods)) {
    const auto& pod = dynamic_cast<const k8s::Pod&>(*object);
    const std::string& node = pod.spec().node_name();
    if (!node.empty() && !HasPodEnded(pod) && !store.Find(kNodes, "", node))
      stranded.push_back({pod.metadata().namespace_(), pod.metadata().name(), node});
  }
  return stranded;
}

}  // namespace muster::sim
