#pragma once

#include <set>
#include <string>

#include "base/document.h"
#include "proto/pod.pb.h"
#include "sim/object_store.h"

namespace muster::k8s {
class PersistentVolumeClaim;
}

// Stands in for the controllers that make and release the claims of pods.
namespace muster::sim {

// Makes the pod's ResourceClaims from those of their templates that exist, and names them in its status. An
// entry that its PodGroup has too gets one claim for the whole group.
void CreateDeviceClaims(k8s::Pod& pod, ObjectStore& store);

// Deallocates the claims whose pods have all gone since they had them. `gone` are the UIDs of those pods.
void ReleaseDeviceClaims(const std::set<std::string>& gone, ObjectStore& store);

// Creates a PersistentVolumeClaim, unless one of that name exists. `owner` may be null.
void CreateVolumeClaim(const std::string& ns, const std::string& name, const Field& spec,
                       const k8s::Pod* owner, ObjectStore& store);

void ApplyDefaultStorageClass(k8s::PersistentVolumeClaim& claim, const ObjectStore& store);

// `source` is the pod's manifest or template.
void CreateEphemeralClaims(const k8s::Pod& pod, const Field& source, ObjectStore& store);

// Removes the pod's claim volumes, and returns whether it had any.
bool DropVolumeClaims(k8s::Pod& pod);

}  // namespace muster::sim
