#pragma once

#include "framework/model/pod.h"

// Builds placeholder pods, which stand in for gang members that do not exist yet.

namespace muster::gang {

// Copies `model` without what is unique to it: identity, node, rank, gates, volumes and generated claims.
// This is linear in the model's size, while copies of the result share its lists, so call it once.
Pod PlaceholderFrom(const Pod& model);

// Sets a label, and requires the pod to share a domain of `topology` with all pods that have the same value.
// This replaces the pod's other rules about that label, and its node selector on `topology`.
void KeepWith(Pod& pod, const Symbol& label, const std::string& value, const Symbol& topology);
// Call after KeepWith. Adds and returns a rule that keeps other values of the label out of the domain.
PodAffinityTerm& KeepOthersOut(Pod& pod, const Symbol& label, const Symbol& topology);

}  // namespace muster::gang
