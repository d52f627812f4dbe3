#include "sim/input/field_table.h"

#include <algorithm>
#include <array>
#include <utility>

namespace muster::sim {
namespace {

using TableRow = std::pair<std::string_view, std::string_view>;

// A shape has the fields of the message of its name in proto/, if there is one, and those that its words add:
//   name          a field that is read
//   name:Shape    the same, with the shape of its value or items; "*" stands for any name
//   name=A|B      the same, with its choices
//   ~name         a real field that is not read, and that would otherwise be taken for a mistake
//   +Shape        all that another shape has
//   !             there are no other fields
// The keys of a shape whose name ends in Marks or Amounts are labels, annotations or resources.
constexpr auto kShapes = std::to_array<TableRow>({
    // Pods.
    {"Object", "metadata:ObjectMeta status"},
    {"ObjectMeta", "labels:Marks annotations:Marks"},
    {"PodSpec", "resources:PodResources preemptionPolicy=Never|PreemptLowerPriority"},
    {"PodResources", "limits:PodAmounts requests:PodAmounts ~claims !"},
    {"ResourceRequirements", "limits:Amounts requests:Amounts ~claims !"},
    {"Container", "restartPolicy=Always|Never|OnFailure"},
    {"Toleration",
     "operator=Exists|Equal|Lt|Gt effect=NoSchedule|PreferNoSchedule|NoExecute ~tolerationSeconds !"},
    {"SelectorRequirement", "operator=In|NotIn|Exists|DoesNotExist|Gt|Lt !"},
    {"LabelSelector", "!"},
    {"Affinity", "!"},
    {"NodeAffinity", "!"},
    {"NodeSelector", "!"},
    {"NodeSelectorTerm", "!"},
    {"PreferredNodeTerm", "!"},
    {"PodAffinity", "!"},
    {"PodAffinityTerm", "!"},
    {"PreferredPodTerm", "!"},
    {"TopologySpreadConstraint", "whenUnsatisfiable=DoNotSchedule|ScheduleAnyway"},
    {"SchedulingGroup", "!"},
    {"Volume", "ephemeral:EphemeralVolume ~csi"},
    {"EphemeralVolume", "volumeClaimTemplate:PersistentVolumeClaim"},

    // Nodes and storage.
    {"Node", "metadata:NodeMeta status:NodeStatus"},
    {"NodeMeta", "+ObjectMeta labels:NodeMarks annotations:NodeMarks"},
    {"NodeStatus", "capacity"},
    {"Taint", "effect=NoSchedule|PreferNoSchedule|NoExecute"},
    {"ClaimResources", "~limits"},

    // Kubernetes' own workloads.
    {"JobSpec", "completionMode=Indexed|NonIndexed"},
    {"CronJob", "+Object spec:CronJobSpec"},
    {"CronJobSpec", "suspend jobTemplate:Job"},
    {"Replicated", "+Object spec:ReplicatedSpec"},
    {"ReplicatedSpec", "replicas selector:LabelSelector template:PodTemplate"},
    {"StatefulSet", "+Object spec:StatefulSetSpec"},
    {"StatefulSetSpec",
     "+ReplicatedSpec podManagementPolicy=OrderedReady|Parallel ordinals:SelectorSelectingSpec.Ordinals "
     "volumeClaimTemplates:PersistentVolumeClaim"},

    // JobSet and LeaderWorkerSet.
    {"JobSet.Dependency", "status=Ready|Complete"},
    {"JobSet.StartupPolicy", "startupPolicyOrder=AnyOrder|InOrder"},
    {"LeaderWorkerSet.Spec", "startupPolicy=LeaderCreated|LeaderReady"},
    {"LeaderWorkerSet.Templates",
     "leaderTemplate:PodTemplate size subGroupPolicy:LwsSubgroups "
     "volumeClaimTemplates:PersistentVolumeClaim"},
    {"LwsSubgroups", "subGroupSize subGroupPolicyType=LeaderWorker|LeaderExcluded"},

    // Kubeflow.
    {"KubeflowJob", "+Object spec:KubeflowSpec"},
    {"KubeflowSpec",
     "runPolicy:MpiJob.RunPolicy pytorchReplicaSpecs:ReplicaSpecs tfReplicaSpecs:ReplicaSpecs "
     "xgbReplicaSpecs:ReplicaSpecs paddleReplicaSpecs:ReplicaSpecs jaxReplicaSpecs:ReplicaSpecs "
     "mxReplicaSpecs:ReplicaSpecs mpiReplicaSpecs:ReplicaSpecs"},
    {"ReplicaSpecs", "*:MpiJob.Replicas"},
    {"MpiJob.Spec", "launcherCreationPolicy=AtStartup|WaitForWorkersReady"},
    {"MpiJob.RunPolicy", "activeDeadlineSeconds schedulingPolicy:KubeflowPolicy"},
    {"KubeflowPolicy", "minAvailable minResources queue priorityClass"},
    {"TrainJob", "+Object spec:TrainJobSpec"},
    {"TrainJobSpec",
     "suspend runtimeRef:RuntimeRef trainer:Trainer labels:Marks annotations:Marks "
     "podSpecOverrides:PodSpecOverride podTemplateOverrides:PodTemplateOverride runtimePatches:RuntimePatch"},
    {"RuntimeRef", "name kind"},
    {"Trainer", "numNodes resourcesPerNode:ResourceRequirements"},
    {"PodSpecOverride", "+PodSpec targetJobs"},
    {"PodTemplateOverride", "+PodTemplate targetJobs"},
    {"RuntimePatch", "trainingRuntimeSpec:RuntimeSpec"},
    {"TrainingRuntime", "spec:RuntimeSpec"},
    {"RuntimeSpec", "mlPolicy:MlPolicy podGroupPolicy:RuntimeGroupPolicy template:JobSet"},
    {"MlPolicy", "numNodes mpi:MpiPolicy"},
    {"MpiPolicy", "runLauncherAsNode"},
    {"RuntimeGroupPolicy", "coscheduling volcano:RuntimeVolcanoPolicy"},
    {"RuntimeVolcanoPolicy", "networkTopology:VolcanoPodGroup.NetworkTopology"},

    // Ray.
    {"RayCluster", "+Object spec:RayClusterSpec"},
    {"RayClusterSpec",
     "suspend headGroupSpec:RayHead workerGroupSpecs:RayWorkers enableInTreeAutoscaling "
     "autoscalerOptions:RayAutoscaler"},
    {"RayAutoscaler", "resources:ResourceRequirements"},
    {"RayHead", "template:PodTemplate ~resources ~labels ~replicas"},
    {"RayWorkers", "+RayHead groupName replicas minReplicas maxReplicas numOfHosts suspend"},
    {"RayJob", "+Object spec:RayJobSpec"},
    {"RayJobSpec",
     "suspend rayClusterSpec:RayClusterSpec clusterSelector submitterPodTemplate:PodTemplate "
     "submissionMode=K8sJobMode|HTTPMode|InteractiveMode|SidecarMode ~metadata"},
    {"RayService", "+Object spec:RayServiceSpec"},
    {"RayServiceSpec", "suspend rayClusterConfig:RayClusterSpec"},

    // Spark and Volcano.
    {"SparkApplication.Spec",
     "suspend mode=cluster|client|in-cluster-client batchScheduler batchSchedulerOptions:SparkBatchOptions"},
    {"SparkBatchOptions", "queue priorityClassName resources"},
    {"SparkApplication.Role", "schedulerName labels:Marks annotations:Marks ~hostNetwork ~ports"},
    {"SparkApplication.DynamicAllocation", "~maxExecutors"},
    {"VolcanoJob.Spec", "schedulerName queue volumes networkTopology:VolcanoPodGroup.NetworkTopology"},
    {"VolcanoJob.DependsOn", "iteration=any|all"},

    // Groups, queues and Kueue's objects.
    {"PodGroupSpec", "priorityClassName"},
    {"PodGroupV1alpha2.Spec", "priorityClassName"},
    {"CompositePodGroup.Spec", "~priorityClassName"},
    {"KaiPodGroup.Spec", "~parallelism ~completions"},
    {"VolcanoQueue.Spec", "~affinity"},
    {"KueueWorkload.Spec", "~priorityClassName"},
    {"KueueWorkload.PodSet", "~minCount"},

    // The rest.
    {"Namespace", "~spec"},
    {"ResourceClaimTemplate.Spec", "~metadata"},
    {"DisruptionBudgetSpec", "~minAvailable"},
});

constexpr std::string_view kInPodSpec = "to put it in the pod's spec, beside containers";
constexpr std::string_view kInAmounts = "to put it in a container's resources.requests or resources.limits";
constexpr std::string_view kInMetadata = "to put it in metadata";

constexpr auto kHomes = std::to_array<TableRow>({
    {"resources", "to put it in a container"},
    {"requests", "to put it in a container's resources"},
    {"limits", "to put it in a container's resources"},
    {"cpu", kInAmounts},
    {"memory", kInAmounts},
    {"gpu", kInAmounts},
    {"gpus", kInAmounts},
    {"containers", "to put it in the spec of the pod or its template"},
    {"initContainers", kInPodSpec},
    {"nodeSelector", kInPodSpec},
    {"nodeName", kInPodSpec},
    {"affinity", kInPodSpec},
    {"tolerations", kInPodSpec},
    {"schedulerName", kInPodSpec},
    {"priorityClassName", kInPodSpec},
    {"runtimeClassName", kInPodSpec},
    {"hostNetwork", kInPodSpec},
    {"resourceClaims", kInPodSpec},
    {"schedulingGates", kInPodSpec},
    {"schedulingGroup", kInPodSpec},
    {"topologySpreadConstraints", kInPodSpec},
    {"nodeAffinity", "to put it in affinity"},
    {"podAffinity", "to put it in affinity"},
    {"podAntiAffinity", "to put it in affinity"},
    {"labels", kInMetadata},
    {"annotations", kInMetadata},
    {"namespace", kInMetadata},
    {"metadata", "to put it beside spec"},
    {"spec", "to put it beside metadata"},
    {"template", "to put it in the spec of a workload or of its role"},
    {"replicas", R"(to put it beside a template, or a Job's "parallelism", or Spark's "instances")"},
    {"size", "to put it in a LeaderWorkerSet's leaderWorkerTemplate"},
    {"instances", "to put it in a SparkApplication's executor"},
    {"numOfHosts", "to put it in one of Ray's workerGroupSpecs"},
    {"parallelism", "to put it in a Job's spec"},
    {"completions", "to put it in a Job's spec"},
    {"suspend", "to put it in the job's spec, or in a Kubeflow job's runPolicy"},
    {"schedulingPolicy", "to put it in a Kubeflow job's runPolicy, or in a PodGroup's spec"},
    {"numNodes", "to put it in a TrainJob's trainer"},
    {"resourcesPerNode", "to put it in a TrainJob's trainer"},
    {"minAvailable",
     "to put it in a Volcano Job's spec or a schedulingPolicy, or a PodGroup's \"minMember\""},
    {"minMember", "to put it in a PodGroup's spec, or upstream's schedulingPolicy.gang.minCount"},
    {"minCount", "to put it in a PodGroup's schedulingPolicy.gang"},
    {"taints", "to put it in a Node's spec"},
    {"unschedulable", "to put it in a Node's spec"},
    {"capacity", "to put it in a Node's status"},
    {"allocatable", "to put it in a Node's status"},
    {"deviceClassName", "to put it in the request's \"exactly\""},
});

template <typename Table>
std::string_view LookUp(const Table& table, std::string_view key) {
  const auto* found = std::ranges::find(table, key, &TableRow::first);
  return found == table.end() ? "" : found->second;
}

}  // namespace

std::string_view WordsOfShape(std::string_view shape) { return LookUp(kShapes, shape); }
std::string_view HomeOfField(std::string_view field) { return LookUp(kHomes, field); }

}  // namespace muster::sim
