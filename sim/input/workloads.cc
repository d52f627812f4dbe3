#include "sim/input/workloads.h"

#include <algorithm>
#include <array>

#include "proto/kinds/owners.pb.h"
#include "sim/input/expanders.h"

namespace muster::sim {
namespace {

constexpr auto kWorkloadKinds = std::to_array<WorkloadKind>({
    {"batch/v1", "Job", "Job", ExpandJob},
    {"batch/v1", "CronJob", "CronJob", ExpandCronJob},
    {"apps/v1", "Deployment", "Replicated", ExpandDeployment, false},
    {"apps/v1", "ReplicaSet", "Replicated", ExpandReplicaSet, false},
    {"apps/v1", "StatefulSet", "StatefulSet", ExpandStatefulSet, false},
    {"jobset.x-k8s.io/v1alpha2", "JobSet", "JobSet", ExpandJobSet},
    {"leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "LeaderWorkerSet", ExpandLeaderWorkerSet, false},
    {"kubeflow.org/v1", "PyTorchJob", "KubeflowJob", ExpandKubeflowJob},
    {"kubeflow.org/v1", "TFJob", "KubeflowJob", ExpandKubeflowJob},
    {"kubeflow.org/v1", "XGBoostJob", "KubeflowJob", ExpandKubeflowJob},
    {"kubeflow.org/v1", "PaddleJob", "KubeflowJob", ExpandKubeflowJob},
    {"kubeflow.org/v1", "JAXJob", "KubeflowJob", ExpandKubeflowJob},
    {"kubeflow.org/v1", "MXJob", "KubeflowJob", ExpandKubeflowJob},
    {"kubeflow.org/v2beta1", "MPIJob", "MpiJob", ExpandMpiJob},
    {"kubeflow.org/v1", "MPIJob", "KubeflowJob", ExpandKubeflowJob},
    {"trainer.kubeflow.org/v1alpha1", "TrainJob", "TrainJob", ExpandTrainJob},
    {"ray.io/v1", "RayCluster", "RayCluster", ExpandRayCluster},
    {"ray.io/v1", "RayJob", "RayJob", ExpandRayJob},
    {"ray.io/v1", "RayService", "RayService", ExpandRayService},
    {"ray.io/v1alpha1", "RayCluster", "RayCluster", ExpandRayCluster},
    {"ray.io/v1alpha1", "RayJob", "RayJob", ExpandRayJob},
    {"ray.io/v1alpha1", "RayService", "RayService", ExpandRayService},
    {"sparkoperator.k8s.io/v1beta2", "SparkApplication", "SparkApplication", ExpandSparkApplication},
    {"batch.volcano.sh/v1alpha1", "Job", "VolcanoJob", ExpandVolcanoJob},
});

bool IsEnd(const std::string& state) {
  constexpr auto kEnds = std::to_array<std::string_view>(
      {"Complete", "Completed", "COMPLETED", "Succeeded", "Failed", "FAILED", "Terminated", "Aborted"});
  return std::ranges::count(kEnds, state) > 0;
}

}  // namespace

constexpr ResourceType kTrainingRuntimes{"trainer.kubeflow.org", "v1alpha1", "trainingruntimes",
                                         "TrainingRuntime", PrototypeOf<k8s::TrainingRuntime>};
constexpr ResourceType kClusterTrainingRuntimes{"trainer.kubeflow.org", "v1alpha1", "clustertrainingruntimes",
                                                "ClusterTrainingRuntime", PrototypeOf<k8s::TrainingRuntime>};

void Workload::Own(k8s::ObjectMeta& child) const {
  SetController(child, manifest.api_version, manifest.kind, meta);
}

std::span<const WorkloadKind> WorkloadKinds() { return kWorkloadKinds; }

const WorkloadKind* WorkloadKindOf(const Manifest& manifest) {
  const auto* found = std::ranges::find_if(kWorkloadKinds, [&](const WorkloadKind& each) {
    return each.kind == manifest.kind && each.api_version == manifest.api_version;
  });
  return found == kWorkloadKinds.end() ? nullptr : found;
}

bool HasEnded(const Field& body) {
  const document::ValuePtr status = body["status"].tree();
  if (!status) return false;
  // The kinds differ in where they say it, and in the types of these fields.
  for (const auto& [parent, key] : {std::pair("state", "phase"), std::pair("applicationState", "state")}) {
    const document::Value* state = status->Find(parent);
    if (state != nullptr && IsEnd(std::string(state->TextAt(key)))) return true;
  }
  return IsEnd(std::string(status->TextAt("terminalState"))) ||
         IsEnd(std::string(status->TextAt("jobDeploymentStatus"))) ||
         std::ranges::any_of(body["status"]["conditions"].Items(), [](const Field& condition) {
           return IsEnd(condition["type"].String()) && LooseString(condition["status"]) == "True";
         });
}

bool IsSuspended(const Field& body) {
  const Field spec = body["spec"];
  return std::ranges::any_of(
      std::array{spec, spec["runPolicy"], spec["jobTemplate"]["spec"], spec["rayClusterConfig"]},
      [](const Field& each) { return each["suspend"].Bool(false); });
}

bool IsQueuedInKueue(const Field& body) {
  const Field job = body["spec"]["jobTemplate"].present() ? body["spec"]["jobTemplate"] : body;
  return job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"].present();
}

}  // namespace muster::sim
