#include "cmd/scheduler/subcommands/simulate/profiles.h"

#include <algorithm>

#include "cmd/scheduler/options/settings.h"
#include "cmd/scheduler/options/shadow.h"
#include "cmd/scheduler/subcommands/console.h"
#include "cmd/scheduler/subcommands/simulate/simulate_input.h"
#include "proto/pod.pb.h"
#include "sim/trace/replay.h"

namespace muster {
namespace {

bool HasSchedulerName(const SchedulerConfig& config, const std::string& name) {
  return std::ranges::count(config.profiles, name, &ProfileConfig::scheduler_name) > 0;
}

// Both runs place the same pods, also if their profiles have different names.
void AdoptPodsOf(const SchedulerConfig& other, const SchedulerConfig& own, Sandbox& sandbox) {
  const auto is_others = [&](const k8s::Pod& pod) {
    const std::string& name = pod.spec().scheduler_name();
    return HasSchedulerName(other, name) && !HasSchedulerName(own, name);
  };
  const auto adopt = [&](k8s::Pod& pod) {
    if (is_others(pod)) pod.mutable_spec()->set_scheduler_name(own.profiles[0].scheduler_name);
  };
  sandbox.start_order.EditAbsentPods(adopt);
  sim::ObjectStore& store = sandbox.server.store();
  std::vector<Object> pods = store.List(kPods);
  if (std::ranges::none_of(pods,
                           [&](const Object& pod) { return is_others(dynamic_cast<const k8s::Pod&>(*pod)); }))
    return;
  std::ranges::sort(pods, {}, [](const Object& pod) { return sim::VersionOf(pod); });
  // A pod's scheduler cannot change, so it is created again. So are all others, to keep their order of
  // arrival.
  for (const Object& pod : pods) store.Delete(kPods, MetaOf(*pod).namespace_(), MetaOf(*pod).name());
  for (const Object& object : pods) {
    k8s::Pod pod = dynamic_cast<const k8s::Pod&>(*object);
    adopt(pod);
    store.Put(kPods, pod);
  }
}

}  // namespace

absl::StatusOr<std::vector<SimulatedProfile>> LoadProfiles(const SimulateArguments& arguments,
                                                           const PluginCatalog& catalog) {
  std::vector<SimulatedProfile> profiles;
  for (const std::string& path :
       arguments.configs.empty() ? std::vector<std::string>(1) : arguments.configs) {
    absl::StatusOr<SchedulerConfig> config = LoadSettings({.config = path, .shadow = true}, catalog);
    if (!config.ok()) return config.status();
    std::vector<std::string> notes = config->warnings;
    if (!config->extenders.empty()) notes.emplace_back("extenders are not asked");
    MakeShadow(*config);
    // Events wake whatever can start, so trying the whole queue again now and then would only cost time.
    config->max_unschedulable_wait = std::chrono::hours(24);
    if (!arguments.trace.empty()) config->plan_interval = sim::kPlanIntervalOfReplays;
    profiles.push_back({path.empty() ? "the default profile" : path, *std::move(config), std::move(notes)});
  }
  return profiles;
}

void PrintNotes(std::span<SimulatedProfile> profiles) {
  for (const SimulatedProfile& profile : profiles) {
    for (const std::string& note : profile.notes) {
      const auto has_it = [&](const SimulatedProfile& each) {
        return std::ranges::count(each.notes, note) > 0;
      };
      if (!std::ranges::all_of(profiles, has_it)) {
        console::Note(note.starts_with(profile.title) ? note : Cat("with ", profile.title, ": ", note));
      } else if (&profile == profiles.data()) {
        console::Note(note);
      }
    }
  }
  for (SimulatedProfile& profile : profiles) profile.notes.clear();
}

std::optional<int> FillSandboxes(const SimulateArguments& arguments,
                                 std::span<const SimulatedProfile> profiles, std::deque<Sandbox>& sandboxes) {
  const absl::Time start = absl::Now();
  for (const SimulatedProfile& profile : profiles) sandboxes.emplace_back(profile.config, start);
  Sandbox& first = sandboxes.front();
  if (profiles.size() == 1) return Fill(arguments, profiles[0].config, first);

  // Only the kinds that are watched are loaded, and only the pods of the named schedulers are taken on.
  Sandbox& second = sandboxes.back();
  std::unique_ptr<ApiServer> watcher = first.server.Connect();
  for (const WatchSpec& spec : second.server.watches())
    watcher->Watch(spec, [](const std::vector<WatchEvent>&) {});
  SchedulerConfig both = profiles[0].config;
  std::ranges::copy(profiles[1].config.profiles, std::back_inserter(both.profiles));
  if (const std::optional<int> failed = Fill(arguments, both, first)) return failed;
  watcher.reset();
  second.server.CopyFrom(first.server);
  second.start_order.CopyFrom(first.start_order);
  second.omissions = first.omissions;
  AdoptPodsOf(profiles[1].config, profiles[0].config, first);
  AdoptPodsOf(profiles[0].config, profiles[1].config, second);
  return std::nullopt;
}

}  // namespace muster
