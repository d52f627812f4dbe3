#pragma once

#include "framework/model/pod.h"
#include "proto/pod.pb.h"

namespace muster::provisioning {

// Returns a template with all that decides which nodes can take the pod, and nothing else: one container that
// requests the pod's total, its selectors, tolerations, required rules and claims. Equal pods give equal
// bytes.
k8s::PodTemplate TemplateOf(const Pod& pod);

}  // namespace muster::provisioning
