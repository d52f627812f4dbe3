#include "cmd/scheduler/subcommands/check/takeover.h"

#include <algorithm>

#include <absl/strings/str_split.h>

#include "base/text.h"
#include "proto/kinds/kinds.h"
#include "sim/input/workloads.h"

namespace muster::check {
namespace {

Field PluginArgsIn(const Field& profile, std::string_view plugin) {
  for (const Field& entry : profile["pluginConfig"].Items()) {
    if (entry["name"].String() == plugin) return entry["args"];
  }
  return {};
}

// Volcano's job controller and Kubeflow's training operator create no pod until the job's PodGroup is
// Inqueue.
bool AwaitsAdmission(std::string_view api_version, std::string_view kind) {
  return kind.ends_with("Job") &&
         (api_version.starts_with("batch.volcano.sh/") || api_version == "kubeflow.org/v1");
}

void CheckVolcanoAdmission(const Takeover& takeover, Findings& findings) {
  const auto admits = [](const Field& profile) {
    return PluginArgsIn(profile, "GangScheduling")["admitVolcanoGroups"].Bool(false);
  };
  if (!takeover.scheduler_names.contains("volcano") ||
      std::ranges::any_of(takeover.config.source["profiles"].Items(), admits))
    return;
  std::set<std::string> jobs;
  for (const Document& document : takeover.inventory.documents()) {
    const std::string& ns = document.meta.namespace_();
    if (!takeover.CoversNamespace(ns)) continue;
    const k8s::OwnerReference* owner = sim::ControllerOf(document.meta);
    if (document.Is(kVolcanoGroups.group, kVolcanoGroups.kind) && owner != nullptr &&
        AwaitsAdmission(owner->api_version(), owner->kind()))
      jobs.insert(Cat(owner->kind(), " ", ObjectKey(ns, owner->name())));
    const auto is_volcanos = [&](const std::string& name) {
      return takeover.SchedulerFor(name) == "volcano";
    };
    if (AwaitsAdmission(document.manifest.api_version, document.manifest.kind) &&
        std::ranges::any_of(document.scheduler_names, is_volcanos))
      jobs.insert(document.Title());
  }
  const Severity severity = jobs.empty() ? Severity::kNote : Severity::kSerious;
  if (jobs.empty()) jobs.insert("profile volcano");
  for (const std::string& job : jobs) {
    findings.Add(
        severity, Topic::kProfile, job,
        "Volcano Jobs and Kubeflow's training jobs get no pods until their PodGroup is Inqueue, and no "
        "profile would write that",
        "Set admitVolcanoGroups: true in the args of GangScheduling, and pass that file with --config.");
  }
}

void CheckVolcanoPlugins(const Field& settings, const std::string& title, Findings& findings) {
  static const auto& remedies = *new std::map<std::string, std::string>{
      {"deviceshare", "Share GPUs through ResourceClaims."},
      {"extender", "Serve it as a kube-scheduler extender, and list it under extenders."},
      {"nodegroup", "Give the pods a node affinity, or limit the queues by pools."},
      {"numa-aware", "Rely on the kubelet's topology manager, or on DRA."},
      {"rescheduling", "Let pods move with muster.sched/movable, or run the descheduler."},
      {"task-topology", "Use pod affinity, or muster.sched/preferred-topology."},
      {"tdm", "Taint those nodes, or give them a muster.sched/maintenance window."},
      {"usage", "Set the pods' requests by their real use."}};
  for (const Field& tier : settings["tiers"].Items()) {
    for (const Field& plugin : tier["plugins"].Items()) {
      if (const auto found = remedies.find(plugin["name"].String()); found != remedies.end())
        findings.Add(Severity::kWarning, Topic::kProfile, title,
                     Cat("Volcano runs its plugin ", found->first, ", and Muster has none like it"),
                     found->second);
    }
  }
}

void CheckVolcanoSettings(const Takeover& takeover, const Document& document, Findings& findings) {
  const Field text = document.manifest.Open()["data"]["volcano-scheduler.conf"];
  if (!text.present()) return;
  const absl::StatusOr<Field> settings = Field::Parse(text.String(), document.Title());
  if (!settings.ok()) {
    findings.AddGap(
        {Cat("Volcano's settings cannot be read: ", settings.status().message()), "Correct them."});
    return;
  }
  const std::set<std::string> actions =
      absl::StrSplit((*settings)["actions"].String(), absl::ByAnyChar(", "), absl::SkipEmpty());
  const bool reclaims = takeover.SharedArgsOf("Queues")["reclaim"]["volcano"].String("Never") != "Never";
  if (!reclaims && (actions.contains("reclaim") || actions.contains("gangreclaim"))) {
    findings.Add(
        Severity::kSerious, Topic::kProfile, document.Title(),
        "Volcano runs its reclaim action, but under Muster its queues would not take back what they lent",
        "Set reclaim: {volcano: Guarantee} in the args of Queues.");
  }
  const auto& profiles = takeover.config.profiles;
  const ProfileConfig& profile = *std::ranges::find(profiles, "volcano", &ProfileConfig::scheduler_name);
  const auto preempts = [&](size_t plugin) { return profile.plugins[plugin].name == "DefaultPreemption"; };
  if (!actions.contains("preempt") && !actions.contains("gangpreempt") &&
      std::ranges::any_of(profile.order.at(static_cast<size_t>(ExtensionPoint::kPostFilter)), preempts)) {
    findings.Add(
        Severity::kWarning, Topic::kProfile, document.Title(),
        "Volcano runs no preempt action, but Muster would delete pods for those of a higher priority",
        "If that is not wanted, disable DefaultPreemption or pass --forbid-pod-deletion.");
  }
  CheckVolcanoPlugins(*settings, document.Title(), findings);
}

}  // namespace

Field Takeover::ArgsOf(const std::string& scheduler_name, std::string_view plugin) const {
  const std::vector<Field> profiles = config.source["profiles"].Items();
  if (profiles.empty()) return {};
  // A name that the file lacks is checked with a copy of the first profile.
  const auto named = std::ranges::find(
      profiles, scheduler_name, [](const Field& profile) { return profile["schedulerName"].String(); });
  return PluginArgsIn(named == profiles.end() ? profiles[0] : *named, plugin);
}

std::string Takeover::SchedulerFor(const std::string& named) const {
  if (!named.empty()) return named;
  return inventory.is_live() ? "default-scheduler" : *scheduler_names.begin();
}

Field Takeover::SharedArgsOf(std::string_view plugin) const {
  for (const Field& profile : config.source["profiles"].Items()) {
    if (Field args = PluginArgsIn(profile, plugin); args.present()) return args;
  }
  return {};
}

std::set<std::string> TakeOverNames(const std::vector<std::string>& given, const Inventory& inventory,
                                    SchedulerConfig& config, Findings& findings) {
  const bool has_file = config.source.present();
  std::set<std::string> names(given.begin(), given.end());
  if (names.empty() && !has_file) {
    for (const auto& [name, count] : inventory.scheduler_names()) names.insert(name);
    if (names.size() > 1) names.erase("default-scheduler");
  }
  if (names.empty()) {
    for (const ProfileConfig& profile : config.profiles) names.insert(profile.scheduler_name);
  }
  for (const std::string& name : names) {
    if (std::ranges::count(config.profiles, name, &ProfileConfig::scheduler_name) > 0) continue;
    ProfileConfig copy = config.profiles[0];
    copy.scheduler_name = name;
    config.profiles.push_back(std::move(copy));
    if (has_file)
      findings.Add(
          Severity::kSerious, Topic::kProfile, Cat("scheduler name ", name),
          Cat("the configuration has no profile ", Quoted(name), ", so nobody would schedule its pods"),
          "Add a profile with that schedulerName. The rest was checked with a copy of the first one.");
  }
  return names;
}

void CheckProfiles(const Takeover& takeover, Findings& findings) {
  for (const std::string& warning : takeover.config.warnings)
    findings.Add(Severity::kWarning, Topic::kProfile, "the configuration", warning,
                 "Change or remove that setting, unless this is what you want.");
  if (!takeover.config.extenders.empty())
    findings.AddGap({"The extenders were not asked.", "Run Muster with --shadow, which asks them."});
  CheckVolcanoAdmission(takeover, findings);
  for (const Document& document : takeover.inventory.documents()) {
    if (!document.Is("", "ConfigMap")) continue;
    if (takeover.scheduler_names.contains("volcano")) CheckVolcanoSettings(takeover, document, findings);
    if (takeover.scheduler_names.contains("yunikorn") &&
        document.manifest.Open()["data"]["queues.yaml"].present() &&
        !takeover.SharedArgsOf("Queues")["queues"].present())
      findings.Add(
          Severity::kSerious, Topic::kQueue, document.Title(),
          "Muster does not read YuniKorn's queues.yaml, and the profile has no queues in its place",
          "Write the queues into the args of Queues: guaranteed becomes guarantee, and max becomes limit.");
  }
}

}  // namespace muster::check
