#include "sim/input/claims.h"

#include "base/text.h"
#include "proto/entries.h"
#include "proto/kinds/devices.pb.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/storage.pb.h"
#include "proto/pod_group.pb.h"
#include "sim/input/manifests.h"
#include "sim/input/ownership.h"

namespace muster::sim {
namespace {

// Returns the pod's PodGroup if that has the same entry, and so shares one claim among its pods.
std::optional<k8s::PodGroup> GroupSharing(const k8s::Pod& pod, const k8s::PodResourceClaim& entry,
                                          const ObjectStore& store) {
  const std::string& name = pod.spec().scheduling_group().pod_group_name();
  if (name.empty()) return std::nullopt;
  for (const ResourceType* version : kPodGroupVersions) {
    const Object object = store.Find(*version, pod.metadata().namespace_(), name);
    if (!object) continue;
    k8s::PodGroup group = NewestPodGroup(*object);
    const auto is_same = [&](const k8s::PodGroupClaim& other) {
      return other.name() == entry.name() &&
             other.resource_claim_template_name() == entry.resource_claim_template_name();
    };
    if (std::ranges::any_of(group.spec().resource_claims(), is_same)) return group;
  }
  return std::nullopt;
}

// Returns the metadata of the claim that the pod gets for the entry.
k8s::ObjectMeta ClaimFor(const k8s::Pod& pod, const k8s::PodResourceClaim& entry, const ObjectStore& store) {
  k8s::ObjectMeta claim;
  claim.set_namespace_(pod.metadata().namespace_());
  const std::optional<k8s::PodGroup> group = GroupSharing(pod, entry, store);
  if (!group) {
    claim.set_name(Cat(pod.metadata().name(), ".", entry.name()));
    SetController(claim, "v1", "Pod", pod.metadata());
    return claim;
  }
  claim.set_name(Cat(group->metadata().name(), ".group.", entry.name()));
  SetController(claim, kPodGroups.ApiVersion(), "PodGroup", group->metadata());
  for (const k8s::PodGroupClaimStatus& made : group->status().resource_claim_statuses()) {
    if (made.name() == entry.name() && made.has_resource_claim_name())
      claim.set_name(made.resource_claim_name());
  }
  return claim;
}

}  // namespace

void CreateDeviceClaims(k8s::Pod& pod, ObjectStore& store) {
  const k8s::ObjectMeta& meta = pod.metadata();
  for (const k8s::PodResourceClaim& entry : pod.spec().resource_claims()) {
    const auto pattern = store.Get<k8s::ResourceClaimTemplate>(kResourceClaimTemplates, meta.namespace_(),
                                                               entry.resource_claim_template_name());
    const auto is_its = [&](const k8s::PodClaimStatus& status) { return status.name() == entry.name(); };
    if (!pattern || std::ranges::any_of(pod.status().resource_claim_statuses(), is_its)) continue;
    k8s::ResourceClaim claim;
    *claim.mutable_metadata() = ClaimFor(pod, entry, store);
    *claim.mutable_spec() = pattern->spec().spec();
    if (ControllerOf(claim.metadata())->kind() == "Pod" ||
        !store.Find(kResourceClaims, meta.namespace_(), claim.metadata().name()))
      store.Put(kResourceClaims, claim);
    k8s::PodClaimStatus& status = *pod.mutable_status()->add_resource_claim_statuses();
    status.set_name(entry.name());
    status.set_resource_claim_name(claim.metadata().name());
  }
}

void ReleaseDeviceClaims(const std::set<std::string>& gone, ObjectStore& store) {
  for (const Object& object : store.List(kResourceClaims)) {
    const auto& claim = dynamic_cast<const k8s::ResourceClaim&>(*object);
    const auto& consumers = claim.status().reserved_for();
    if (consumers.empty() ||
        !std::ranges::all_of(consumers, [&](const auto& each) { return gone.contains(each.uid()); }))
      continue;
    k8s::ResourceClaim released = claim;
    released.clear_status();
    store.Put(kResourceClaims, released);
  }
}

void CreateVolumeClaim(const std::string& ns, const std::string& name, const Field& spec,
                       const k8s::Pod* owner, ObjectStore& store) {
  if (store.Find(kVolumeClaims, ns, name)) return;
  k8s::PersistentVolumeClaim claim;
  claim.mutable_metadata()->set_namespace_(ns);
  claim.mutable_metadata()->set_name(name);
  if (owner != nullptr) SetController(*claim.mutable_metadata(), "v1", "Pod", owner->metadata());
  Decode(spec, *claim.mutable_spec());
  ApplyDefaultStorageClass(claim, store);
  store.Put(kVolumeClaims, claim);
}

void ApplyDefaultStorageClass(k8s::PersistentVolumeClaim& claim, const ObjectStore& store) {
  if (claim.spec().has_storage_class_name()) return;
  int64_t newest = INT64_MIN;
  for (const Object& object : store.List(kStorageClasses)) {
    const k8s::ObjectMeta& meta = MetaOf(*object);
    const std::string* is_default =
        FindEntry(meta.annotations(), "storageclass.kubernetes.io/is-default-class");
    if (is_default == nullptr || *is_default != "true" || meta.creation_timestamp().seconds() <= newest)
      continue;
    newest = meta.creation_timestamp().seconds();
    claim.mutable_spec()->set_storage_class_name(meta.name());
  }
}

void CreateEphemeralClaims(const k8s::Pod& pod, const Field& source, ObjectStore& store) {
  if (pod.spec().volumes().empty()) return;
  for (const Field& volume : source["spec"]["volumes"].Items()) {
    if (!volume["ephemeral"].present()) continue;
    CreateVolumeClaim(pod.metadata().namespace_(),
                      Cat(pod.metadata().name(), "-", LooseString(volume["name"])),
                      volume["ephemeral"]["volumeClaimTemplate"]["spec"], &pod, store);
  }
}

bool DropVolumeClaims(k8s::Pod& pod) {
  auto& volumes = *pod.mutable_spec()->mutable_volumes();
  const int before = volumes.size();
  for (int i = before; i-- > 0;) {
    if (volumes[i].source().has_persistent_volume_claim() || volumes[i].source().has_ephemeral())
      volumes.DeleteSubrange(i, 1);
  }
  return volumes.size() < before;
}

}  // namespace muster::sim
