#pragma once

#include <vector>

#include <absl/container/inlined_vector.h>

#include "framework/plugin/shape_key.h"
#include "plugins/volumes/choices.h"

namespace muster::volumes {

// An unbound claim whose class has volumeBindingMode WaitForFirstConsumer.
struct UnboundClaim {
  // Whether the node of the next pod to use the claim decides where the later ones may go.
  bool MayConfineSharers() const;

  ClaimPtr claim;
  ClassPtr storage_class;
  // What an earlier pod has chosen for the claim: a volume, or else a node to provision for.
  VolumePtr chosen_volume;
  Symbol chosen_node;
  VolumePtr reserved;           // A volume whose claimRef names this claim.
  bool has_candidates = false;  // Some unclaimed volume suits the claim.
  bool needs_pool = false;
};

struct PodClaims {
  // Whether the choice for a node depends on which volumes other pods take.
  bool ChoosesVolumes() const;

  std::vector<VolumePtr> bound;  // The volumes of the bound claims; null for one that is missing.
  // Claims with a selected node come first, then the smallest.
  std::vector<UnboundClaim> unbound;
};

// For a claim that follows an earlier pod's choice, both pointers are null.
struct ClaimMatch {
  const UnboundClaim* unbound = nullptr;
  VolumePtr volume;
  PoolPtr pool;
};
using Matches = absl::InlinedVector<ClaimMatch, 4>;

enum class ClaimFit : uint8_t { kFits, kNoVolume, kNoSpace };

// Finds volumes for a pod's claims by upstream's rules, respecting the choices of earlier pods.
class ClaimMatcher {
 public:
  ClaimMatcher(const Storage& storage, const Choices& choices) : storage_(storage), choices_(choices) {}

  // Looks up the pod's claims. Returns kSkip for a pod without any.
  Verdict Gather(const Pod& pod, PodClaims& claims) const;
  // Adds to the key all that Match reads, except the nodes, their pools and, if ChoosesVolumes(), volumes.
  void SignUnbound(const PodClaims& claims, ShapeKey& key) const;
  // Matches the unbound claims on one node. `matches` is complete only if they fit.
  ClaimFit Match(const PodClaims& claims, const Node& node, Matches& matches) const;

 private:
  Verdict CheckClaims(const Pod& pod, std::vector<ClaimPtr>& found) const;
  Verdict GatherBound(const Claim& claim, PodClaims& claims) const;
  Verdict GatherUnbound(const ClaimPtr& claim, PodClaims& claims) const;
  VolumePtr FindVolume(const UnboundClaim& unbound, const Node& node, const Matches& earlier) const;
  ClaimFit Provision(const Node& node, ClaimMatch& match) const;

  const Storage& storage_;
  const Choices& choices_;
};

}  // namespace muster::volumes
