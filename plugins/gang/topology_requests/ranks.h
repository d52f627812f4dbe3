#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "framework/plugin/gang.h"

namespace muster::gang {

// A pod's place in its job, as its operator's labels give it.
struct JobPosition {
  Symbol role;                     // Such as "worker"; empty if all the job's pods share one index range.
  std::optional<int64_t> replica;  // The index of the pod's Job, or group of hosts, within the role.
  std::optional<int64_t> index;
};

class Ranks {
 public:
  JobPosition PositionOf(const Pod& pod) const;
  // Sets Member::rank and Member::essential. Members are ordered by role (leaders first), then replica, index
  // and name.
  void Assign(Gang& gang) const;

 private:
  std::vector<Symbol> role_keys_{Symbol("training.kubeflow.org/replica-type"),
                                 Symbol("training.kubeflow.org/job-role"),
                                 Symbol("jobset.sigs.k8s.io/replicatedjob-name"),
                                 Symbol("volcano.sh/task-spec"),
                                 Symbol("ray.io/group"),
                                 Symbol("kueue.x-k8s.io/podset")};
  std::vector<Symbol> replica_keys_{Symbol("jobset.sigs.k8s.io/job-index"),
                                    Symbol("ray.io/worker-group-replica-index")};
  std::vector<Symbol> index_keys_{Symbol("training.kubeflow.org/replica-index"),
                                  Symbol("ray.io/replica-host-index"), Symbol("volcano.sh/task-index"),
                                  Symbol("batch.kubernetes.io/job-completion-index"),
                                  Symbol("apps.kubernetes.io/pod-index")};
  Symbol ray_type_{"ray.io/node-type"};
  Symbol lws_group_{"leaderworkerset.sigs.k8s.io/group-index"};
  Symbol lws_index_{"leaderworkerset.sigs.k8s.io/worker-index"};
  Symbol kueue_index_{"kueue.x-k8s.io/pod-group-pod-index"};
  Symbol kueue_index_label_{"kueue.x-k8s.io/pod-group-pod-index-label"};
};

}  // namespace muster::gang
