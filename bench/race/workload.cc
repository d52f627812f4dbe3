#include "bench/race/workload.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace muster::race {
namespace {

constexpr int kApps = 1000;

std::string OnNode(int node) { return Cat(R"("nodeName": ")", NodeName(node), R"(",)"); }
std::string Urgent() { return Cat(R"("priorityClassName": ")", kUrgentClass, R"(",)"); }

std::string Selecting(const std::string& app, std::string_view key) {
  return Cat(R"("topologyKey": ")", key, R"(", "labelSelector": {"matchLabels": {"app": ")", app, R"("}})");
}

std::string SpreadOverZones(const std::string& app) {
  return Cat(R"("topologySpreadConstraints": [{"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", )",
             Selecting(app, kZoneLabel), "}],");
}

// `kind` is podAffinity or podAntiAffinity.
std::string RequiredTerm(std::string_view kind, const std::string& app, std::string_view key) {
  return Cat(R"("affinity": {")", kind, R"(": {"requiredDuringSchedulingIgnoredDuringExecution": [{)",
             Selecting(app, key), R"(, "namespaces": [")", kMeasuredNamespace, R"(", ")", kOtherNamespace,
             R"("]}]}},)");
}

std::string OneToAHost(const std::string& app) {
  return RequiredTerm("podAntiAffinity", app, "kubernetes.io/hostname");
}

PodDraft Basic(int /*index*/, int /*count*/) { return {}; }

PodDraft InTwoZones(int /*index*/, int /*count*/) {
  return {.spec = Cat(R"("affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution":
      {"nodeSelectorTerms": [{"matchExpressions": [{"operator": "In", "values": ["zone-0", "zone-1"], "key": ")",
                      kZoneLabel, R"("}]}]}}},)")};
}

PodDraft BesideItsKind(int /*index*/, int /*count*/) {
  return {.spec = RequiredTerm("podAffinity", "race", kZoneLabel)};
}

PodDraft ApartFromItsKind(int /*index*/, int /*count*/) { return {.spec = OneToAHost("race")}; }
PodDraft Spread(int /*index*/, int /*count*/) { return {.spec = SpreadOverZones("race")}; }

PodDraft OfItsOwnSize(int index, int /*count*/) {
  return {.cpu = Cat(100 + (index % 1000), "m"), .memory = Cat(500 + (index / 1000), "Mi")};
}

PodDraft OfManyApps(int index, int /*count*/) {
  const std::string app = Cat("app-", index % kApps);
  return {.app = app, .spec = SpreadOverZones(app) + OneToAHost(app)};
}

PodDraft Replica(int index, int /*count*/) { return {.app = Cat("app-", index / 100)}; }

// It needs three of the four pods on a node to go.
PodDraft Preemptor(int /*index*/, int /*count*/) { return {.cpu = "24", .spec = Urgent()}; }

PodDraft WithClaim(int index, int /*count*/) {
  return {.spec =
              Cat(R"("resourceClaims": [{"name": "gpu", "resourceClaimName": ")", PodName(index), R"("}],)")};
}

template <int kSize, bool kInOneRack = false>
PodDraft GangMember(int index, int count) {
  const int gang = index / kSize;
  return {.labels = Cat(R"("muster.sched/gang": "gang-)", gang, R"(",)"),
          .annotations =
              Cat(R"("muster.sched/min-count": ")", std::min(kSize, count - (gang * kSize)),
                  kInOneRack ? Cat(R"(", "muster.sched/required-topology": ")", kRackLabel) : "", R"(",)")};
}

PodDraft RunningBesideItsKind(int index, int nodes) {
  return {.spec = BesideItsKind(index, nodes).spec + OnNode(index % nodes)};
}

PodDraft RunningReplica(int index, int nodes) {
  return {.app = Cat("old-", index / 100), .spec = OnNode(index % nodes)};
}

PodDraft QuarterOfANode(int index, int nodes) { return {.cpu = "8", .spec = OnNode(index % nodes)}; }

PodDraft WholeNode(int /*index*/, int /*count*/) { return {.cpu = "32"}; }

// Those that are to end must not be preempted first.
PodDraft FillingItsNode(int index, int /*nodes*/) {
  return {.cpu = "32", .spec = Cat(OnNode(index), index < kCompletions ? Urgent() : "")};
}

PodDraft Gated(int /*index*/, int /*nodes*/) {
  return {.spec = R"("schedulingGates": [{"name": "example.com/later"}],)"};
}

// Nodes and running pods come, and go a second later. Each of those pods fills one of those nodes.
ApiRequest Churn(int tick, int nodes) {
  constexpr int kTicks = 20;
  const int second = tick / kTicks;
  const int index = ((second - (second % 2)) * kTicks) + (tick % kTicks);
  const bool comes = second % 2 == 0;
  const std::string name = Cat("churn-", index);
  if (tick % 2 == 1) return comes ? CreateNode(nodes + index, Detail::kSmall) : DeleteNode(nodes + index);
  if (!comes) return DeletePod(kOtherNamespace, name);
  return CreatePod(kOtherNamespace, name, {.cpu = "32", .spec = OnNode(nodes + index + 1)}, Detail::kSmall);
}

ApiRequest AddUnschedulablePod(int tick, int /*nodes*/) {
  return CreatePod(kOtherNamespace, Cat("huge-", tick), {.cpu = "64", .spec = Urgent()}, Detail::kSmall);
}

ApiRequest AddUrgentPod(int tick, int /*nodes*/) {
  return CreatePod(kMeasuredNamespace, Cat("urgent-", tick), {.cpu = "32", .spec = Urgent()}, Detail::kSmall);
}

ApiRequest Heartbeat(int tick, int nodes) { return ReportHeartbeat(tick % nodes, tick + 1); }

constexpr Size kFewerPods = {.pods = 3000};
constexpr Targets kInterPod = {.times_less_cpu = 50};
constexpr Targets kAllDiffer = {.times_quicker_decision = 30};
constexpr Targets kNoMore = {.times_quicker_decision = 0};

constexpr Workload OnFullCluster(std::string_view name, decltype(Workload::meanwhile) meanwhile) {
  return {.name = name,
          .size = {.pods = 10'000},
          .pod = WholeNode,
          .others_per_node = 1,
          .other = FillingItsNode,
          .meanwhile = meanwhile,
          .full = true,
          .has_ceiling = false,
          .targets = {.times_less_cpu = 100}};
}

constexpr std::array kWorkloads = {
    Workload{.name = "basic", .pod = Basic, .targets = {.times_less_cpu = 20}},
    Workload{.name = "node-affinity", .size = kFewerPods, .pod = InTwoZones},
    Workload{.name = "pod-affinity",
             .size = kFewerPods,
             .pod = BesideItsKind,
             .others_per_node = 1,
             .other = RunningBesideItsKind,
             .targets = kInterPod},
    Workload{.name = "anti-affinity", .size = kFewerPods, .pod = ApartFromItsKind, .targets = kInterPod},
    Workload{.name = "spread", .size = kFewerPods, .pod = Spread, .targets = kInterPod},
    Workload{.name = "churn", .size = kFewerPods, .pod = Basic, .meanwhile = Churn},
    Workload{.name = "gated", .size = kFewerPods, .pod = Basic, .others_per_node = 2, .other = Gated},
    Workload{.name = "unschedulable", .size = kFewerPods, .pod = Basic, .meanwhile = AddUnschedulablePod},
    Workload{.name = "all-different", .size = kFewerPods, .pod = OfItsOwnSize, .targets = kAllDiffer},
    Workload{.name = "many-apps", .size = {.pods = 2000}, .pod = OfManyApps, .targets = kAllDiffer},
    Workload{.name = "realistic",
             .size = kFewerPods,
             .pod = Replica,
             .others_per_node = 1,
             .other = RunningReplica,
             .meanwhile = Heartbeat,
             .detail = Detail::kRealistic},
    Workload{.name = "crowded",
             .size = {.pods = 2000},
             .pod = Replica,
             .others_per_node = 30,
             .other = RunningReplica,
             .meanwhile = Heartbeat,
             .detail = Detail::kRealistic,
             .targets = {.times_sooner_first_bind = 3}},
    Workload{.name = "preemption",
             .size = {.pods = 500},
             .pod = Preemptor,
             .others_per_node = 4,
             .other = QuarterOfANode,
             .has_ceiling = false,
             .timed_from_start = true,
             .targets = {.times_quicker_decision = 50}},
    Workload{.name = "devices",
             .size = {.pods = 600},
             .pod = WithClaim,
             .devices = true,
             .has_ceiling = false,
             .targets = kInterPod},
    Workload{.name = "gangs-of-3", .size = kFewerPods, .pod = GangMember<3>, .gangs = true},
    Workload{.name = "gangs-of-1000", .size = kFewerPods, .pod = GangMember<1000>, .gangs = true},
    Workload{
        .name = "rack-gangs", .size = kFewerPods, .pod = GangMember<4, true>, .gangs = true, .racks = true},
    Workload{.name = "trickle",
             .size = {.pods = 300},
             .pod = Basic,
             .trickles = true,
             .has_ceiling = false,
             .targets = kNoMore},
    OnFullCluster("backlog", nullptr),
    OnFullCluster("backlog-preempts", AddUrgentPod),
};

}  // namespace

std::span<const Workload> Workloads() { return kWorkloads; }

const Workload* FindWorkload(std::string_view name) {
  for (const Workload& workload : kWorkloads) {
    if (workload.name == name) return &workload;
  }
  return nullptr;
}

std::string ProfileOf(const Workload& workload) {
  const std::string levels = Cat(", pluginConfig: [{name: TopologyPlacement, args: {levels: [", kBlockLabel,
                                 ", ", kRackLabel, "]}}]");
  return Cat("{schedulerName: ", kSchedulerName, workload.racks ? levels : "", "}");
}

}  // namespace muster::race
