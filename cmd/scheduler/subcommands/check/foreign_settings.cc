#include "cmd/scheduler/subcommands/check/foreign_settings.h"

#include <algorithm>
#include <array>
#include <span>

namespace muster::check {
namespace {

using enum Severity;

constexpr std::string_view kDefineQueue =
    "Define the queue in the args of Queues, and list the namespace there or label the pods "
    "muster.sched/queue.";
constexpr std::string_view kReserveAfter =
    "Set reserveAfter in the args of GangScheduling; it holds for all jobs.";
constexpr std::string_view kShareByClaim = "Ask for a part of a GPU with a ResourceClaim instead.";
constexpr std::string_view kOrderByRoles =
    "State the pods that must start first as the minimum of a role or subgroup.";
constexpr std::string_view kNoDelay = "the job would preempt as soon as it finds no room";
constexpr std::string_view kNeverPreempt =
    "Give it a PriorityClass with preemptionPolicy: Never if it must not.";

constexpr auto kMarks = std::to_array<ForeignSetting>({
    {"sla-waiting-time", kWarning, "the job gets no turn of its own after that time", kReserveAfter},
    {"volcano.sh/sla-waiting-time", kWarning, "the job gets no turn of its own after that time",
     kReserveAfter},
    {"volcano.sh/cooldown-time", kWarning, "a pod may be preempted right after it starts",
     "Set minRuntime in the args of Queues."},
    {"volcano.sh/revocable-zone", kWarning, "revocable nodes are like any other, and are never cleared",
     "Taint those nodes, or give them a muster.sched/maintenance window."},
    {"volcano.sh/jdb-*", kWarning, "it does not limit how many of the job's pods are preempted",
     "Create a PodDisruptionBudget."},
    {"volcano.sh/numa-topology-policy", kWarning, "a pod may go to a node whose kubelet turns it away",
     "Select the nodes that have that policy with a nodeSelector.", "none"},
    {"volcano.sh/task-topology-*", kWarning, "the job's roles are not kept together or apart",
     "Use pod affinity and anti-affinity."},
    {"volcano.sh/task-priority", kWarning, "it does not order the job's pods", kOrderByRoles},
    {"volcano.sh/resource-strategy-*", kWarning, "the profile's scores choose the node",
     "Set scoringStrategy in the args of NodeResourcesFit, in a profile for these pods."},
    {"volcano.sh/hierarchy*", kWarning, "the queue is not placed in that tree",
     "State the tree with spec.parent and spec.weight."},
    {"kai.scheduler/node-pool", kSerious, "the pods may go to the nodes of any pool",
     "Add that label to the pods' nodeSelector."},
    {"kai.scheduler/task-priority", kWarning, "it does not order the job's pods", kOrderByRoles},
    {"kai.scheduler/preemption-delay", kWarning, kNoDelay, kNeverPreempt},
    {"yunikorn.apache.org/queue", kSerious, "no quota would hold for the pods", kDefineQueue, "", true},
    {"yunikorn.apache.org/parentqueue", kSerious, "no quota would hold for the pods", kDefineQueue, "", true},
    {"yunikorn.apache.org/namespace.quota", kSerious, "the namespace would have no limit", kDefineQueue, "",
     true},
    {"yunikorn.apache.org/namespace.max.*", kSerious, "the namespace would have no limit", kDefineQueue, "",
     true},
    {"yunikorn.apache.org/namespace.guaranteed", kSerious, "the namespace would have no guarantee",
     kDefineQueue, "", true},
    {"yunikorn.apache.org/namespace.maxApps", kWarning, "any number of jobs may run at once",
     "Limit the queue's pods, or count jobs with a ResourceQuota."},
    {"yunikorn.apache.org/allow-preemption", kSerious, "the pods may be preempted like any other",
     "Give them a PriorityClass as high as that of any pod that could preempt them.", "true"},
    {"yunikorn.apache.org/schedulingPolicyParameters", kNote,
     "a gang waits until all of it fits, with no placeholder pods and no timeout", "Remove it."},
    {"quota.scheduling.koordinator.sh/name", kSerious, "no quota would hold for the pods", kDefineQueue, "",
     true},
    {"quota.scheduling.koordinator.sh/parent", kWarning, "ElasticQuotas form no tree",
     "State the tree in the args of Queues."},
});

constexpr auto kResources = std::to_array<ForeignSetting>({
    {"volcano.sh/vgpu-*", kSerious,
     "Volcano's device plugin needs the scheduler to choose the GPU, and Muster does not", kShareByClaim},
    {"volcano.sh/gpu-*", kSerious,
     "Volcano's device plugin needs the scheduler to choose the GPU, and Muster does not", kShareByClaim},
});

constexpr auto kGates = std::to_array<ForeignSetting>({
    {"scheduling.volcano.sh/queue-allocation-gate", kSerious,
     "only Volcano's scheduler lifts that gate, so the pods would never start",
     "Remove the gate, and the annotation of the same name. A pod that waits for quota causes no scale-up."},
});

constexpr auto kFields = std::to_array<ForeignSetting>({
    {"scheduling.x-k8s.io PodGroup spec.scheduleTimeoutSeconds", kNote,
     "a gang is placed in one decision, so no member waits on a node", "Nothing needs to change.", "0"},
    {"scheduling.volcano.sh Queue spec.affinity", kSerious, "the queue's jobs may go to any group of nodes",
     "Give their pods a node affinity for the label volcano.sh/nodegroup-name."},
    {"scheduling.volcano.sh Queue spec.dequeueStrategy", kWarning,
     "later jobs may pass one that does not fit",
     "Set reserveAfter in the args of GangScheduling, so that the first job keeps its room.", "traverse"},
    {"scheduling.volcano.sh Queue spec.extendClusters", kWarning, "jobs are placed in this cluster alone",
     "Keep what sends them to the other clusters."},
    {"scheduling.volcano.sh Queue spec.type"},
    {"scheduling.run.ai Queue spec.displayName"},
    {"scheduling.run.ai PodGroup spec.preemptionDelay", kWarning, kNoDelay, kNeverPreempt, "0s"},
    {"scheduling.run.ai PodGroup spec.schedulingBackoff", kWarning,
     "the group is never passed on to another node pool",
     "Let the pods' node affinity cover all pools that they may use.", "-1"},
    {"scheduling.run.ai PodGroup spec.markUnschedulable", kNote,
     "pods that do not fit are always marked Unschedulable",
     "Nothing needs to change, unless an autoscaler must not act on them.", "true"},
    {"scheduling.run.ai PodGroup spec.parallelism"},
    {"scheduling.run.ai PodGroup spec.completions"},
    {"scheduling.run.ai PodGroup spec.backoffLimit"},
});

const ForeignSetting* FindIn(std::span<const ForeignSetting> settings, std::string_view key) {
  const auto found = std::ranges::find_if(settings, [&](const ForeignSetting& each) {
    return each.key.ends_with('*') ? key.starts_with(each.key.substr(0, each.key.size() - 1))
                                   : key == each.key;
  });
  return found == settings.end() ? nullptr : &*found;
}

}  // namespace

const ForeignSetting* FindForeignMark(std::string_view key) {
  const ForeignSetting* mark = FindIn(kMarks, key);
  // A webhook turns the annotation of a gate's name into the gate.
  return mark != nullptr ? mark : FindIn(kGates, key);
}
const ForeignSetting* FindForeignResource(std::string_view name) { return FindIn(kResources, name); }
const ForeignSetting* FindForeignGate(std::string_view name) { return FindIn(kGates, name); }
const ForeignSetting* FindForeignField(std::string_view path) { return FindIn(kFields, path); }

}  // namespace muster::check
