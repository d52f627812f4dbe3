#include "framework/config/profile_reader.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/strings/ascii.h>

#include "base/document_writer.h"
#include "base/text.h"
#include "framework/config/plugin_lists.h"
#include "framework/config/upstream_plugins.h"

namespace muster {
namespace {

constexpr std::string_view kDefaultSchedulerName = "muster";
constexpr auto kQueueSortIndex = static_cast<size_t>(ExtensionPoint::kQueueSort);
constexpr auto kBindIndex = static_cast<size_t>(ExtensionPoint::kBind);

void ReadSampling(const Field& percentage, std::vector<std::string>& warnings) {
  if (percentage.Int(0, 0, 100) % 100 != 0) {
    warnings.push_back(Cat(percentage.Where(), ": has no effect; Muster scores every node"));
  }
}

struct TunedPlugin {
  PluginFactory make;
  Field args;
};
using TunedPlugins = std::map<const PluginInfo*, TunedPlugin>;

TunedPlugins ReadPluginConfig(const Field& list, const PluginCatalog& catalog,
                              std::vector<std::string>& warnings) {
  TunedPlugins tuned;
  std::set<std::string> seen;
  for (const Field& entry : list.Items()) {
    entry.AllowOnly({"name", "args"});
    const Field name = entry["name"].Required();
    if (!seen.insert(name.String()).second) {
      name.Fail(Cat("expected one entry for each plugin, found a second for ", Quoted(name.String())));
    }
    const PluginInfo* info = FindPlugin(catalog, name.String());
    if (info == nullptr) {
      warnings.push_back(Cat(entry.Where(), ": ignored: ", UnknownPluginText(catalog, name.String())));
      continue;
    }
    const Field args = entry["args"];
    args["apiVersion"].OneOf({kConfigApiVersion});
    args["kind"].OneOf({Cat(info->name, "Args")});
    tuned[info] = {.make = info->configure(args.Without({"apiVersion", "kind"})), .args = args};
  }
  return tuned;
}

void IgnoreExtendersResources(const std::vector<ExtenderConfig>& extenders, const PluginCatalog& catalog,
                              TunedPlugins& tuned, std::vector<std::string>& warnings) {
  std::vector<document::ValuePtr> ignored;
  for (const ExtenderConfig& extender : extenders) {
    for (const std::string& name : extender.ignored_resources) ignored.push_back(document::Text(name));
  }
  const PluginInfo* info = FindPlugin(catalog, kResourceFitPlugin);
  if (ignored.empty() || info == nullptr) return;
  TunedPlugin& fit = tuned[info];
  if (const Field own = fit.args["ignoredResources"]; !own.Items().empty()) {
    warnings.push_back(Cat(own.Where(), ": has no effect; the extenders' ignoredByScheduler replaces it"));
  }
  fit.make = info->configure(
      fit.args.Without({"apiVersion", "kind"}).With("ignoredResources", document::List(ignored)));
}

void CheckRequiredPoints(const PluginLists& lists, const Field& plugins) {
  if (const std::vector<ListedPlugin>& sorters = lists.at(kQueueSortIndex); sorters.size() != 1) {
    std::string found;
    for (const ListedPlugin& sorter : sorters) found += Cat(found.empty() ? "" : " and ", sorter.info->name);
    plugins["queueSort"].Fail(
        Cat("expected exactly one queueSort plugin, found ", found.empty() ? "none" : found));
  }
  if (lists.at(kBindIndex).empty()) plugins["bind"].Fail("expected at least one bind plugin, found none");
}

// Returns the plugin's index in the profile, adding the plugin if it is not there yet.
size_t IndexInProfile(ProfileConfig& profile, const PluginInfo& info, const TunedPlugins& tuned) {
  const auto known = std::ranges::find(profile.plugins, info.name, &ConfiguredPlugin::name);
  if (known != profile.plugins.end()) return known - profile.plugins.begin();
  const auto own = tuned.find(&info);
  profile.plugins.push_back(
      {.name = info.name, .make = own != tuned.end() ? own->second.make : info.configure(Field())});
  return profile.plugins.size() - 1;
}

// The first place where the file enables `info`, or else gives it args; absent if it does neither.
Field MentionOf(const PluginInfo& info, const Field& plugins, const TunedPlugins& tuned) {
  for (const auto& [point, choices] : plugins.Entries()) {
    for (const Field& entry : choices["enabled"].Items()) {
      if (entry["name"].String() == info.name) return entry;
    }
  }
  const auto own = tuned.find(&info);
  return own != tuned.end() ? own->second.args : Field();
}

ProfileConfig ReadProfile(const Field& field, bool alone, const PluginCatalog& catalog,
                          const std::vector<ExtenderConfig>& extenders, std::vector<std::string>& warnings) {
  field.AllowOnly({"schedulerName", "percentageOfNodesToScore", "plugins", "pluginConfig"});
  ProfileConfig profile{.scheduler_name = field["schedulerName"].String(alone ? kDefaultSchedulerName : "")};
  if (profile.scheduler_name.empty()) {
    field["schedulerName"].Fail("expected a name; only a file's sole profile may leave the field out");
  }
  if (absl::StripAsciiWhitespace(profile.scheduler_name) != profile.scheduler_name) {
    warnings.push_back(Cat(field["schedulerName"].Where(), ": pods must match the spaces in ",
                           Quoted(profile.scheduler_name)));
  }
  ReadSampling(field["percentageOfNodesToScore"], warnings);

  const Field plugins = field["plugins"];
  const PluginLists lists = MergePluginLists(plugins, catalog, warnings);
  CheckRequiredPoints(lists, plugins);
  TunedPlugins tuned = ReadPluginConfig(field["pluginConfig"], catalog, warnings);
  IgnoreExtendersResources(extenders, catalog, tuned, warnings);
  for (size_t index = 0; index < kExtensionPointCount; ++index) {
    const auto point = static_cast<ExtensionPoint>(index);
    for (const ListedPlugin& listed : lists.at(index)) {
      const size_t slot = IndexInProfile(profile, *listed.info, tuned);
      profile.order.at(index).push_back(slot);
      if (point == ExtensionPoint::kScore) profile.plugins[slot].score_weight = listed.weight;
      if (point == ExtensionPoint::kPlacementScore)
        profile.plugins[slot].placement_score_weight = listed.weight;
    }
  }

  for (const PluginInfo& info : catalog) {
    if (const Field mention = MentionOf(info, plugins, tuned);
        mention.present() && !info.limitation.empty()) {
      warnings.push_back(Cat(mention.Where(), ": ", info.name, ": ", info.limitation));
    }
    const bool runs = std::ranges::count(profile.plugins, info.name, &ConfiguredPlugin::name) > 0;
    if (!runs && !info.warning_if_disabled.empty()) {
      warnings.push_back(Cat("profile ", Quoted(profile.scheduler_name), " does not run ", info.name, ": ",
                             info.warning_if_disabled));
    }
  }
  return profile;
}

// `first` has the args of each plugin with shared ones, from the first profile that gave any.
void CheckSharedArgs(const Field& profile, const PluginCatalog& catalog,
                     std::map<std::string, Field>& first) {
  for (const Field& entry : profile["pluginConfig"].Items()) {
    const PluginInfo* info = FindPlugin(catalog, entry["name"].String());
    const Field args = entry["args"].Without({"apiVersion", "kind"});
    if (info == nullptr || !info->shares_args || !args.present()) continue;
    const Field& earlier = first.try_emplace(info->name, args).first->second;
    if (document::ToYaml(*earlier.tree()) != document::ToYaml(*args.tree()))
      args.Fail(Cat("the profiles share one ", info->name, "; expected no args, or the same as at ",
                    earlier.Where()));
  }
}

std::string_view QueueSortOf(const ProfileConfig& profile) {
  const std::vector<size_t>& order = profile.order.at(kQueueSortIndex);
  return order.empty() ? std::string_view() : profile.plugins[order.front()].name;
}

}  // namespace

std::vector<ProfileConfig> ReadProfiles(const Field& root, const PluginCatalog& catalog,
                                        const std::vector<ExtenderConfig>& extenders,
                                        std::vector<std::string>& warnings) {
  ReadSampling(root["percentageOfNodesToScore"], warnings);
  std::vector<Field> fields = root["profiles"].Items();
  // An absent field reads as the default profile.
  if (fields.empty()) fields.push_back(root.Without({"profiles"})["profiles"]);

  std::vector<ProfileConfig> profiles;
  std::set<std::string> names;
  std::map<std::string, Field> shared_args;
  for (const Field& field : fields) {
    const ProfileConfig& profile =
        profiles.emplace_back(ReadProfile(field, fields.size() == 1, catalog, extenders, warnings));
    if (!names.insert(profile.scheduler_name).second) {
      field["schedulerName"].Fail(
          Cat("expected a unique name, found ", Quoted(profile.scheduler_name), " again"));
    }
    // The profiles share one queue.
    if (QueueSortOf(profile) != QueueSortOf(profiles.front())) {
      field["plugins"]["queueSort"].Fail(Cat("expected ", QueueSortOf(profiles.front()),
                                             " as in the first profile, found ", QueueSortOf(profile)));
    }
    CheckSharedArgs(field, catalog, shared_args);
    if (!root.status().ok()) break;
  }
  return profiles;
}

}  // namespace muster
