#pragma once

#include "framework/model/pod.h"

namespace muster {

namespace k8s {
class Container;
class Node;
class Pod;
}  // namespace k8s

// Whether an init container keeps running.
bool IsSidecar(const k8s::Container& init_container);

// Sums exactly and rounds the total up, as upstream. A value that cannot be read counts as more than any node
// has, and is named in `defect`.
PodRequests RequestsFromWire(const k8s::Pod& wire, Symbol& defect);

// Replaces the requests of a placeholder pod. Amounts of 0 or less are dropped.
void SetRequests(Pod& pod, ResourceList amounts);

// An amount that cannot be parsed counts as zero.
ResourceList AllocatableFromWire(const k8s::Node& wire);

}  // namespace muster
