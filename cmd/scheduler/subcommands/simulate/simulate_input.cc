#include "cmd/scheduler/subcommands/simulate/simulate_input.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>

#include "cmd/scheduler/subcommands/cluster_copy.h"
#include "cmd/scheduler/subcommands/console.h"
#include "cmd/scheduler/subcommands/simulate/node_what_ifs.h"
#include "proto/kinds/kinds.h"
#include "proto/pod.pb.h"
#include "sim/input/load_notes.h"
#include "sim/input/loader.h"
#include "sim/input/node_changes.h"

namespace muster {
namespace {

absl::Status FillFromCluster(const SimulateArguments& arguments, const kube::ClusterConfig& cluster,
                             const std::vector<sim::Manifest>& manifests, Sandbox& sandbox) {
  std::vector<const ResourceType*> further(kAdmissionTypes.begin(), kAdmissionTypes.end());
  if (std::ranges::count(manifests, "TrainJob", &sim::Manifest::kind) > 0)
    further.insert(further.end(), {&sim::kTrainingRuntimes, &sim::kClusterTrainingRuntimes});
  const absl::StatusOr<HiddenResources> hidden =
      CopyCluster(cluster, {.further_types = further, .timeout = arguments.timeout}, sandbox.server);
  if (!hidden.ok()) return hidden.status();
  if (hidden->room()) return absl::PermissionDeniedError("--from-cluster needs the right to list nodes");
  if (!hidden->resources.empty())
    console::Note(Cat("left out, as you may not list them: ", absl::StrJoin(hidden->resources, ", ")));
  return absl::OkStatus();
}

void DealWithOtherSchedulers(const SchedulerConfig& config, bool adopt, sim::ObjectStore& store) {
  int64_t others = 0;
  for (const Object& object : store.List(kPods)) {
    const auto& pod = dynamic_cast<const k8s::Pod&>(*object);
    const bool waits = pod.spec().node_name().empty() && pod.status().phase() != "Failed" &&
                       !pod.metadata().has_deletion_timestamp();
    if (!waits ||
        std::ranges::count(config.profiles, pod.spec().scheduler_name(), &ProfileConfig::scheduler_name) > 0)
      continue;
    ++others;
    if (!adopt) continue;
    k8s::Pod adopted = pod;
    adopted.mutable_spec()->set_scheduler_name(config.profiles[0].scheduler_name);
    // spec.schedulerName is immutable, so the pod is recreated.
    store.Delete(kPods, pod.metadata().namespace_(), pod.metadata().name());
    store.Put(kPods, adopted);
  }
  if (others > 0 && !adopt)
    console::Note(Cat("left to other schedulers: ", Counted(others, "waiting pod"),
                      "; --all-schedulers places them too"));
}

void NoteStrandedPods(Sandbox& sandbox) {
  const auto& stranded = sandbox.omissions.stranded = sim::StrandedPods(sandbox.server.store());
  if (!stranded.empty())
    console::Note(Cat(Counted(std::ssize(stranded), "pod"),
                      " had a node that is not in the input, and took no room: ", SomePods(stranded)));
}

// A pod that names its node is not scheduled, so nothing else would say that a kubelet will turn it away.
void NoteOverfullNodes(const SchedulerView& view) {
  std::vector<std::string> names;
  NodeSet(view.cluster.nodes()).ForEach([&](NodeId node) {
    const auto is_exceeded = [&](const ResourceAmount& each) {
      return view.cluster.resources()[each.name].Free(node) < 0;
    };
    if (std::ranges::any_of(view.cluster.node(node).allocatable, is_exceeded))
      names.push_back(view.cluster.node(node).name.text());
  });
  if (!names.empty())
    console::Note(Cat(Counted(std::ssize(names), "node"),
                      " had pods that ask for more than is there: ", sim::SomeOf(names)));
}

// A misspelt name would limit nothing. The scheduler's own warning goes to its log, which is not shown here.
void NoteUnknownResources(Sandbox& sandbox) {
  const SchedulerView view = sandbox.View();
  if (view.quotas() == nullptr || !sandbox.server.store().List(kDeviceClasses).empty()) return;
  absl::flat_hash_set<std::string> known;
  NodeSet(view.cluster.nodes()).ForEach([&](NodeId node) {
    for (const ResourceAmount& each : view.cluster.node(node).allocatable) known.insert(each.name.text());
  });
  for (const QueueStatus& queue : view.quotas()->Describe()) {
    for (const QueueStatus::Resource& each : queue.resources) {
      if ((each.limit || each.waiting + each.allocated == 0) && each.name.find('/') != std::string::npos &&
          known.insert(each.name).second)
        console::Note(Cat("queue ", Quoted(queue.key.text()), " names the resource ", Quoted(each.name),
                          ", which no node has"));
    }
  }
}

}  // namespace

std::optional<int> Fill(const SimulateArguments& arguments, const SchedulerConfig& config, Sandbox& sandbox) {
  const absl::StatusOr<std::vector<sim::Manifest>> manifests = sim::ReadManifests(arguments.files);
  if (!manifests.ok()) return console::Fail(manifests.status(), console::kBadInput);
  const bool any_object =
      std::ranges::any_of(*manifests, [](const sim::Manifest& each) { return !each.kind.empty(); });
  if (!any_object && !arguments.from_cluster)
    return console::Fail(
        absl::InvalidArgumentError(Cat(absl::StrJoin(arguments.files, ", "), ": found no Kubernetes object")),
        console::kBadInput);

  sim::LoadOptions options{.scheduler_name = config.profiles[0].scheduler_name,
                           .now = sandbox.loop.WallNow(),
                           .whole_cluster = arguments.from_cluster,
                           .resume = arguments.resume,
                           .groups = arguments.groups,
                           .skipped_kinds = arguments.skipped_kinds,
                           .all_schedulers = arguments.all_schedulers,
                           .start_order = &sandbox.start_order,
                           .omissions = &sandbox.omissions};
  for (const ProfileConfig& profile : config.profiles) options.profiles.push_back(profile.scheduler_name);
  if (arguments.from_cluster) {
    const auto cluster =
        kube::LoadClusterConfig({.kubeconfig = arguments.kubeconfig, .context = arguments.context});
    if (!cluster.ok()) return console::Fail(cluster.status(), console::kBadInput);
    if (const absl::Status filled = FillFromCluster(arguments, *cluster, *manifests, sandbox); !filled.ok())
      return console::Fail(filled, kOtherFailure);
    if (!cluster->ns.empty()) options.ns = cluster->ns;
  }
  if (!arguments.ns.empty()) options.ns = arguments.ns;
  const absl::StatusOr<std::vector<std::string>> notes = sim::Apply(*manifests, options, sandbox.server);
  if (!notes.ok()) return console::Fail(notes.status(), console::kBadInput);
  for (const std::string& note : *notes) console::Note(note);
  if (sandbox.server.store().List(kNodes).empty() && arguments.add_nodes.empty())
    console::Note("there are no nodes; add `kubectl get nodes -o yaml` with -f, or pass --from-cluster");
  // Files without any queue of a kind say nothing of the queues that their groups name.
  for (const ResourceType* type : kQueueTypes) {
    if (!arguments.from_cluster && sandbox.server.store().List(*type).empty())
      sandbox.server.SetServed(*type, false);
  }
  for (const ResourceType* type : {&kProvisioningRequests, &kCapacityBuffers})
    sandbox.server.SetServed(*type, false, "no autoscaler takes part in a simulation");
  // A file's Jobs become pods at once, so room for their Workloads would count twice.
  for (const ResourceType* type : {&kKueueChecks, &kKueueChecksV1beta1}) {
    if (!arguments.from_cluster) sandbox.server.SetServed(*type, false);
  }
  DealWithOtherSchedulers(config, arguments.all_schedulers, sandbox.server.store());
  if (const absl::Status changed = ChangeNodes(arguments, options.profiles, sandbox); !changed.ok())
    return console::Fail(changed, console::kBadInput);
  NoteStrandedPods(sandbox);
  NoteOverfullNodes(sandbox.View());
  NoteUnknownResources(sandbox);
  return std::nullopt;
}

}  // namespace muster
