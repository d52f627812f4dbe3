#include "framework/model/volumes.h"

#include "proto/pod.pb.h"

namespace muster {

std::vector<PodVolume> VolumesFromWire(const k8s::Pod& wire) {
  std::vector<PodVolume> volumes;
  for (const auto& volume : wire.spec().volumes()) {
    const k8s::VolumeSource& source = volume.source();
    if (source.has_persistent_volume_claim() || source.has_ephemeral()) {
      volumes.push_back({PodVolume::Kind::kClaim, Symbol(volume.name())});
    } else if (source.has_gce_persistent_disk() || source.has_aws_elastic_block_store() ||
               source.has_iscsi() || source.has_rbd() || source.has_cinder() || source.has_vsphere_volume() ||
               source.has_azure_disk() || source.has_portworx_volume()) {
      volumes.push_back({PodVolume::Kind::kInlineDisk, Symbol(volume.name())});
    }
  }
  return volumes;
}

}  // namespace muster
