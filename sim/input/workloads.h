#pragma once

#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "proto/pod.pb.h"
#include "sim/input/manifests.h"

// Makes the pods of Jobs, Deployments, ReplicaSets, StatefulSets, JobSets and LeaderWorkerSets, with the
// labels that their controllers give them. All pods that run at the same time as the first ones are made at
// once.
namespace muster::sim {

// Receives the pods and other objects that a workload expands to.
class PodSink {
 public:
  virtual ~PodSink() = default;

  // A pod like the template, with no name.
  virtual k8s::Pod Model(const Field& pod_template, const std::string& ns) = 0;
  // Calls `make` for each index below `count`, which `count_field` states. A sink that only measures calls it
  // once and multiplies, so what `make` creates must be about the same for each index.
  virtual void Repeat(int64_t count, const Field& count_field, absl::FunctionRef<void(int64_t)> make) = 0;
  virtual void Create(k8s::Pod pod, const Field& pod_template) = 0;
  // Does nothing if the store has a claim of that name.
  virtual void CreateVolumeClaim(const std::string& ns, const std::string& name, const Field& spec) = 0;
  virtual void CreateReplicaSet(const k8s::ObjectMeta& meta, const k8s::LabelSelector& selector) = 0;
  // Says that a part of the workload gets no pods, because it runs only after another has finished.
  virtual void SkipLaterStage() {}
};

bool IsWorkload(const Manifest& manifest);

// `meta` is the workload's, with a namespace and a UID. Errors are recorded on `body`.
void Expand(const Manifest& manifest, const Field& body, const k8s::ObjectMeta& meta, PodSink& sink);

// "KIND/NAMESPACE/NAME".
std::string WorkloadKey(const std::string& kind, const std::string& ns, const std::string& name);

// Returns the keys of the workloads that own the pod, directly or indirectly.
std::vector<std::string> WorkloadsOf(const k8s::Pod& pod);

// Null if there is none.
const k8s::OwnerReference* ControllerOf(const k8s::ObjectMeta& meta);
void SetController(k8s::ObjectMeta& meta, const std::string& api_version, const std::string& kind,
                   const k8s::ObjectMeta& owner);

}  // namespace muster::sim
