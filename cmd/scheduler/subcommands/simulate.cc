#include <fstream>

#include <absl/strings/str_join.h>

#include "cmd/scheduler/options/settings.h"
#include "cmd/scheduler/options/shadow.h"
#include "cmd/scheduler/subcommands/arguments.h"
#include "cmd/scheduler/subcommands/cluster_copy.h"
#include "cmd/scheduler/subcommands/console.h"
#include "cmd/scheduler/subcommands/placement_run.h"
#include "cmd/scheduler/subcommands/subcommands.h"
#include "cmd/scheduler/subcommands/trace_run.h"
#include "proto/kinds/kinds.h"
#include "proto/pod.pb.h"
#include "sim/input/loader.h"
#include "sim/trace/replay.h"

namespace muster {
namespace {

constexpr int kSomeWait = 1;
constexpr int kOtherFailure = 3;

absl::Status FillFromCluster(const SimulateArguments& arguments, const kube::ClusterConfig& cluster,
                             Sandbox& sandbox) {
  const absl::StatusOr<HiddenResources> hidden =
      CopyCluster(cluster, {.further_types = kAdmissionTypes, .timeout = arguments.timeout}, sandbox.server);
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

absl::Status WriteReport(const std::string& path, const std::string& page) {
  std::ofstream file(path, std::ios::binary);
  if (file << page << std::flush) return absl::OkStatus();
  return absl::UnavailableError(
      Cat("--report: cannot write ", path, ": ", std::generic_category().message(errno)));
}

// `Run` is a PlacementRun or a TraceRun.
template <typename Run>
int Conclude(const SimulateArguments& arguments, const Run& run, const explain::History* history) {
  absl::Status written = console::Print(arguments.json ? run.AsJson() : run.AsText());
  if (!arguments.report.empty())
    written.Update(WriteReport(
        arguments.report,
        explain::RenderPage(arguments.from_cluster ? "simulation of the live cluster" : "simulation",
                            run.overview, history)));
  if (!written.ok()) return console::Fail(written, kOtherFailure);
  return run.all_placed() ? 0 : kSomeWait;
}

// Loads the cluster and the files into the sandbox. Returns an exit code if that fails.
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
                           .whole_cluster = arguments.from_cluster};
  if (arguments.from_cluster) {
    const auto cluster =
        kube::LoadClusterConfig({.kubeconfig = arguments.kubeconfig, .context = arguments.context});
    if (!cluster.ok()) return console::Fail(cluster.status(), console::kBadInput);
    if (const absl::Status filled = FillFromCluster(arguments, *cluster, sandbox); !filled.ok())
      return console::Fail(filled, kOtherFailure);
    if (!cluster->ns.empty()) options.ns = cluster->ns;
  }
  if (!arguments.ns.empty()) options.ns = arguments.ns;
  const absl::StatusOr<std::vector<std::string>> notes = sim::Apply(*manifests, options, sandbox.server);
  if (!notes.ok()) return console::Fail(notes.status(), console::kBadInput);
  for (const std::string& note : *notes) console::Note(note);
  if (sandbox.server.store().List(kNodes).empty())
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
  return std::nullopt;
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

int RunSimulate(const std::vector<std::string>& arguments, const PluginCatalog& catalog) {
  const absl::StatusOr<SimulateArguments> parsed = ParseSimulateArguments(arguments);
  if (!parsed.ok()) return console::Misused("simulate", parsed.status());
  if (parsed->help) return console::Print(*parsed->help).ok() ? 0 : kOtherFailure;
  absl::StatusOr<SchedulerConfig> config = LoadSettings({.config = parsed->config, .shadow = true}, catalog);
  if (!config.ok()) return console::Fail(config.status(), console::kBadInput);
  const absl::StatusOr<std::vector<sim::TraceJob>> jobs =
      parsed->trace.empty() ? std::vector<sim::TraceJob>() : sim::ReadJobs(parsed->trace);
  if (!jobs.ok()) return console::Fail(jobs.status(), console::kBadInput);
  for (const std::string& warning : config->warnings) console::Note(warning);
  if (!config->extenders.empty()) console::Note("extenders are not asked");
  MakeShadow(*config);
  // Events wake whatever can start, so trying the whole queue again now and then would only cost time.
  config->max_unschedulable_wait = std::chrono::hours(24);

  if (!parsed->trace.empty()) config->plan_interval = sim::kPlanIntervalOfReplays;
  Sandbox sandbox(*config);
  if (const std::optional<int> failed = Fill(*parsed, *config, sandbox)) return *failed;
  NoteUnknownResources(sandbox);
  if (parsed->trace.empty()) return Conclude(*parsed, PlaceWaitingPods(sandbox), nullptr);
  const absl::StatusOr<TraceRun> run = ReplayTrace(*jobs, sandbox);
  return run.ok() ? Conclude(*parsed, *run, &run->history) : console::Fail(run.status(), console::kBadInput);
}

}  // namespace muster
