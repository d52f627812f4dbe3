#include "framework/model/volumes.h"

#include <optional>

#include "base/text.h"
#include "proto/pod.pb.h"

namespace muster {
namespace {

PodVolume InlineDisk(DiskType type, std::string_view id, bool read_only = false) {
  return {.kind = PodVolume::Kind::kInlineDisk, .id = Symbol(id), .disk = type, .read_only = read_only};
}

std::optional<PodVolume> VolumeFromWire(const k8s::Volume& wire, const k8s::ObjectMeta& pod) {
  const k8s::VolumeSource& source = wire.source();
  if (source.has_persistent_volume_claim())
    return PodVolume{.id = Symbol(Cat(pod.namespace_(), "/", source.persistent_volume_claim().claim_name()))};
  if (source.has_ephemeral())
    return PodVolume{.id = Symbol(Cat(pod.namespace_(), "/", pod.name(), "-", wire.name())),
                     .ephemeral = true};
  if (source.has_gce_persistent_disk()) {
    const k8s::GceDisk& disk = source.gce_persistent_disk();
    return InlineDisk(DiskType::kGce, disk.pd_name(), disk.read_only());
  }
  if (source.has_aws_elastic_block_store())
    return InlineDisk(DiskType::kAws, source.aws_elastic_block_store().volume_id());
  if (source.has_azure_disk()) return InlineDisk(DiskType::kAzure, source.azure_disk().disk_uri());
  if (source.has_cinder()) return InlineDisk(DiskType::kCinder, source.cinder().volume_id());
  if (source.has_portworx_volume())
    return InlineDisk(DiskType::kPortworx, source.portworx_volume().volume_id());
  if (source.has_iscsi())
    return InlineDisk(DiskType::kIscsi, source.iscsi().iqn(), source.iscsi().read_only());
  if (!source.has_rbd()) return std::nullopt;
  const k8s::RbdDisk& rbd = source.rbd();
  PodVolume image = InlineDisk(DiskType::kRbd, Cat(rbd.pool(), "/", rbd.image()), rbd.read_only());
  for (const std::string& monitor : rbd.monitors()) image.monitors.emplace_back(monitor);
  return image;
}

}  // namespace

std::vector<PodVolume> VolumesFromWire(const k8s::Pod& wire) {
  std::vector<PodVolume> volumes;
  for (const k8s::Volume& volume : wire.spec().volumes()) {
    if (auto restricting = VolumeFromWire(volume, wire.metadata()))
      volumes.push_back(*std::move(restricting));
  }
  return volumes;
}

}  // namespace muster
