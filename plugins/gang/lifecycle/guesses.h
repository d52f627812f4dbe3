#pragma once

#include <utility>

#include "framework/cluster/cluster_state.h"
#include "plugins/gang/lifecycle/missing_pods.h"

// Guesses at missing members that no owner describes. A guess takes after an existing member, but without its
// selectors, its rules or its priority, which nobody stated for the missing pod.
namespace muster::gang {

// The part of a group's minResources that no pod accounts for yet.
class RemainingResources {
 public:
  explicit RemainingResources(ResourceList min_resources) : amounts_(std::move(min_resources)) {}

  // Subtracts the pod's requests. False if the pod requests nothing that remains.
  bool Take(const Pod& pod);
  bool empty() const;
  // A resource that is used up stays listed, with amount 0.
  const ResourceList& amounts() const { return amounts_; }

 private:
  ResourceList amounts_;
};

// Adds `count` placeholders modelled on the existing members. For each resource that `remaining` lists, they
// request equal parts of it.
void GuessMembers(int64_t count, const RemainingResources& remaining, const ParsedGang& parsed,
                  const ClusterState& cluster, MissingPods& missing);
// Adds placeholders that together request `remaining`, when the number of missing pods is unknown.
void GuessFromRemainder(const RemainingResources& remaining, const ParsedGang& parsed,
                        const ClusterState& cluster, MissingPods& missing);

}  // namespace muster::gang
