#pragma once

#include <span>
#include <vector>

#include "framework/cycle/attempt.h"
#include "framework/cycle/node_picker.h"

// The orders in which a gang's members are tried.
namespace muster {

// Small pods fit into what large ones leave, but not the other way round.
std::vector<PodPtr> LargestFirst(std::vector<PodPtr> members);

// Those for which `attempt` found no node, and then the others.
std::vector<PodPtr> MissedFirst(const Attempt& attempt);

// A member that is tied to a few nodes must not find them taken by one that could go anywhere.
std::vector<PodPtr> FewestNodesFirst(std::span<const PodPtr> members, const Profile& profile,
                                     const ClusterState& cluster, NodePicker& picker);

}  // namespace muster
