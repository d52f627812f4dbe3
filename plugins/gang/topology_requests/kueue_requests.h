#pragma once

#include <vector>

#include "plugins/gang/topology_requests/slices.h"

namespace muster::gang {

// Reads Kueue's podset-* annotations. Each pod set is a subgroup; sets with one group name share one.
class KueueRequests {
 public:
  KueueRequests(const Ranks& ranks, const ClusterState& cluster) : ranks_(ranks), cluster_(cluster) {}

  // Whether the pod names a level or asks to fill gaps, and Kueue has not chosen its domain already.
  bool HasRequest(const Pod& pod) const;
  // `by_rank` has all the gang's members, in the order of their ranks.
  Verdict Read(Gang& gang, std::span<const MemberId> by_rank) const;

 private:
  struct PodSet {
    Symbol name;
    std::vector<Closeness> closeness;
    std::vector<SliceLayer> layers;
    std::vector<MemberId> members;
  };

  bool IsPinned(const Pod& pod) const;
  Verdict ReadPod(const Pod& pod, PodSet& set) const;
  Verdict ReadSlices(const Pod& pod, std::vector<SliceLayer>& layers) const;
  Verdict ReadLayers(const Pod& pod, std::vector<SliceLayer>& layers) const;

  const Ranks& ranks_;
  const ClusterState& cluster_;
  Symbol required_{"kueue.x-k8s.io/podset-required-topology"};
  Symbol preferred_{"kueue.x-k8s.io/podset-preferred-topology"};
  Symbol unconstrained_{"kueue.x-k8s.io/podset-unconstrained-topology"};
  Symbol slice_level_{"kueue.x-k8s.io/podset-slice-required-topology"};
  Symbol slice_size_{"kueue.x-k8s.io/podset-slice-size"};
  Symbol slice_layers_{"kueue.x-k8s.io/podset-slice-required-topology-constraints"};
  Symbol group_name_{"kueue.x-k8s.io/podset-group-name"};
  Symbol pod_set_{"kueue.x-k8s.io/podset"};
  Symbol role_hash_{"kueue.x-k8s.io/role-hash"};
  Symbol workload_{"kueue.x-k8s.io/workload"};
  Symbol gate_{"kueue.x-k8s.io/topology"};
  Symbol job_index_{"jobset.sigs.k8s.io/job-index"};
  Symbol hostname_{"kubernetes.io/hostname"};
};

}  // namespace muster::gang
