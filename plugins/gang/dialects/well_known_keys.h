#pragma once

#include <array>
#include <optional>

#include "framework/model/pod.h"

namespace muster::gang {

// The keys of the labels and annotations that controllers, and Muster itself, put on a job's pods.
struct WellKnownKeys {
  Symbol gang{"muster.sched/gang"};
  Symbol min_count{"muster.sched/min-count"};
  Symbol commit{"muster.sched/commit"};
  Symbol bound_at{"muster.sched/bound-at"};
  Symbol group_uid{"muster.sched/group-uid"};
  Symbol piece_of{"muster.sched/piece-of"};  // Only on placeholder pods.

  // Only on placeholders and stand-ins. No real key has a blank, so it is never taken for a user's mark.
  Symbol priority_class{"priority class"};
  Symbol hostname{"kubernetes.io/hostname"};
  Symbol pod_index{"apps.kubernetes.io/pod-index"};
  Symbol stateful_pod_name{"statefulset.kubernetes.io/pod-name"};
  Symbol stateful_revision{"controller-revision-hash"};
  Symbol template_hash{"pod-template-hash"};
  std::array<Symbol, 2> job_names{Symbol("job-name"), Symbol("batch.kubernetes.io/job-name")};
  std::array<Symbol, 2> job_uids{Symbol("controller-uid"), Symbol("batch.kubernetes.io/controller-uid")};
  Symbol index_failures{"batch.kubernetes.io/job-index-failure-count"};
  Symbol completion_index{"batch.kubernetes.io/job-completion-index"};

  Symbol coscheduling_group{"scheduling.x-k8s.io/pod-group"};
  Symbol volcano_group{"scheduling.k8s.io/group-name"};
  Symbol volcano_min_member{"scheduling.volcano.sh/group-min-member"};
  Symbol volcano_task{"volcano.sh/task-spec"};
  Symbol volcano_task_index{"volcano.sh/task-index"};
  Symbol kai_group{"pod-group-name"};
  Symbol kai_subgroup{"kai.scheduler/subgroup-name"};
  Symbol kai_min_member{"kai.scheduler/batch-min-member"};

  Symbol kueue_group{"kueue.x-k8s.io/pod-group-name"};
  Symbol kueue_total{"kueue.x-k8s.io/pod-group-total-count"};
  Symbol kueue_fast_admission{"kueue.x-k8s.io/pod-group-fast-admission"};
  Symbol kueue_serving{"kueue.x-k8s.io/pod-group-serving"};
  Symbol kueue_index{"kueue.x-k8s.io/pod-group-pod-index"};
  Symbol kueue_managed{"kueue.x-k8s.io/managed"};
  Symbol kueue_workload{"kueue.x-k8s.io/workload"};
  Symbol kueue_slice{"kueue.x-k8s.io/workload-slice-name"};
  Symbol kueue_role_hash{"kueue.x-k8s.io/role-hash"};
  Symbol kueue_pod_set{"kueue.x-k8s.io/podset"};

  Symbol lws_name{"leaderworkerset.sigs.k8s.io/name"};
  Symbol lws_group_key{"leaderworkerset.sigs.k8s.io/group-key"};
  Symbol lws_group_index{"leaderworkerset.sigs.k8s.io/group-index"};
  Symbol lws_revision{"leaderworkerset.sigs.k8s.io/template-revision-hash"};
  Symbol lws_size{"leaderworkerset.sigs.k8s.io/size"};
  Symbol lws_worker_index{"leaderworkerset.sigs.k8s.io/worker-index"};
  Symbol lws_leader_name{"leaderworkerset.sigs.k8s.io/leader-name"};
  Symbol lws_exclusive{"leaderworkerset.sigs.k8s.io/exclusive-topology"};
  Symbol lws_subgroup_size{"leaderworkerset.sigs.k8s.io/subgroup-size"};
  Symbol lws_subgroup_policy{"leaderworkerset.sigs.k8s.io/subgroup-policy-type"};
  Symbol lws_subgroup_index{"leaderworkerset.sigs.k8s.io/subgroup-index"};
  Symbol lws_subgroup_key{"leaderworkerset.sigs.k8s.io/subgroup-key"};
  Symbol lws_subgroup_exclusive{"leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology"};

  Symbol job_set_name{"jobset.sigs.k8s.io/jobset-name"};
  Symbol job_set_uid{"jobset.sigs.k8s.io/jobset-uid"};
  Symbol job_set_attempt{"jobset.sigs.k8s.io/restart-attempt"};
  Symbol job_set_role{"jobset.sigs.k8s.io/replicatedjob-name"};
  Symbol job_set_priority{"jobset.sigs.k8s.io/priority"};
  Symbol job_key{"jobset.sigs.k8s.io/job-key"};
  Symbol job_index{"jobset.sigs.k8s.io/job-index"};
  Symbol job_global_index{"jobset.sigs.k8s.io/job-global-index"};
  Symbol job_exclusive{"alpha.jobset.sigs.k8s.io/exclusive-topology"};
  Symbol job_by_node_selector{"alpha.jobset.sigs.k8s.io/node-selector"};

  Symbol kubeflow_operator{"training.kubeflow.org/operator-name"};
  Symbol kubeflow_job{"training.kubeflow.org/job-name"};
  Symbol kubeflow_role{"training.kubeflow.org/job-role"};
  Symbol kubeflow_index{"training.kubeflow.org/replica-index"};

  Symbol spark_application{"sparkoperator.k8s.io/app-name"};
  Symbol spark_role{"spark-role"};
};

const WellKnownKeys& Keys();

// Returns the value of a label or annotation; empty if the key is absent.
const std::string& ValueOf(const Labels& labels, const Symbol& key);
std::optional<int64_t> IntValueOf(const Labels& labels, const Symbol& key);

void SetValue(Labels& labels, const Symbol& key, std::string_view value);
void EraseKeys(Labels& labels, std::initializer_list<Symbol> keys);
// Copies the entries of `from` that have one of `keys`.
void CopyKeys(const Labels& from, Labels& to, std::initializer_list<Symbol> keys);

// Adds the entries of `from` whose keys `to` lacks.
void AddMissing(const Labels& from, Labels& to);

// Returns the first of the annotations that state a size for the pods of one owner; null if there is none.
const Symbol* SizeKeyIn(const Labels& annotations);
// Whether a role of this name is the one that a job cannot do without.
bool IsLeadingRole(std::string_view role);
// Returns the name of the pod's Kueue pod group; empty if the pod is in none.
const std::string& KueueGroupOf(const Pod& pod);
// Returns the topology label of which the pod's Job, in a JobSet, takes a whole domain; empty if there is
// none. JobSet's webhook then refuses the Job's other pods until the first is bound.
Symbol ExclusiveLevelOf(const Pod& pod);

// Returns when Muster bound the pod, or else when it started or was created, in Unix seconds.
int64_t BoundAt(const Pod& pod);

}  // namespace muster::gang
