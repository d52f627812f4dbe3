#pragma once

#include <string>
#include <vector>

#include "proto/kinds/custom_groups.pb.h"
#include "proto/kinds/owners.pb.h"
#include "sim/input/workloads.h"

// One function for each kind of workload, and the steps that they share.
namespace muster::sim {

void ExpandJob(const Workload& workload, PodSink& sink);
void ExpandCronJob(const Workload& workload, PodSink& sink);
void ExpandDeployment(const Workload& workload, PodSink& sink);
void ExpandReplicaSet(const Workload& workload, PodSink& sink);
void ExpandStatefulSet(const Workload& workload, PodSink& sink);
void ExpandJobSet(const Workload& workload, PodSink& sink);
void ExpandLeaderWorkerSet(const Workload& workload, PodSink& sink);
void ExpandKubeflowJob(const Workload& workload, PodSink& sink);
void ExpandMpiJob(const Workload& workload, PodSink& sink);
void ExpandTrainJob(const Workload& workload, PodSink& sink);
void ExpandRayCluster(const Workload& workload, PodSink& sink);
void ExpandRayJob(const Workload& workload, PodSink& sink);
void ExpandRayService(const Workload& workload, PodSink& sink);
void ExpandSparkApplication(const Workload& workload, PodSink& sink);
void ExpandVolcanoJob(const Workload& workload, PodSink& sink);

// expanders.cc

int64_t CountIn(const Field& field, int64_t fallback = 1);
void Label(k8s::Pod& pod, const std::string& key, const std::string& value);
void Annotate(k8s::Pod& pod, const std::string& key, const std::string& value);
// Returns a copy of the pod, named "PREFIX-INDEX".
k8s::Pod Numbered(k8s::Pod pod, const std::string& prefix, int64_t index);
// Returns the metadata of an object that a controller would make on the way to the pods.
k8s::ObjectMeta ChildOf(const k8s::ObjectMeta& parent, const std::string& suffix);
// Adds rules that give the pods with this pod's value of `label` a domain of `level` to themselves. It does
// nothing if `level` is null.
void TakeWholeDomain(k8s::Pod& pod, const std::string& label, const std::string* level);

// A PodGroup that an operator makes for a job.
struct OperatorGroup {
  // Links the pod to the group. Volcano also wants to know its `task`, if that is not empty.
  void Join(k8s::Pod& pod, const std::string& task) const;
  // Adds what `count` such pods request to the group's minResources.
  void AddRequests(const k8s::Pod& pod, int64_t count);
  void Create(const Workload& workload, PodSink& sink) const;

  GroupApi api = GroupApi::kNone;  // Never kAuto.
  std::string name;
  int64_t min_member = 0;
  // Of this, a Coscheduling PodGroup has only minResources.
  k8s::VolcanoPodGroup::Spec spec;
};

// expand_built_in.cc

// A Job that a controller makes.
struct ChildJob {
  k8s::Job job;
  k8s::Pod model;
  Field pod_template;
  Field count_field;
  bool indexed = false;
  // If this is set, the Job's other pods are admitted only once its first has a node.
  bool leader_first = false;
  Turn turn;
};
void CreateChildJob(ChildJob child, PodSink& sink);

k8s::Pod StatefulPod(const k8s::Pod& model, const k8s::ObjectMeta& set, int64_t ordinal,
                     const Field& claim_templates, PodSink& sink);

// expand_job_sets.cc

// `roles` are the replicated Jobs that `set` was decoded from, and `models` the pods of each.
void CreateJobSetJobs(const k8s::JobSet& set, const std::vector<Field>& roles,
                      const std::vector<k8s::Pod>& models, PodSink& sink);

}  // namespace muster::sim
