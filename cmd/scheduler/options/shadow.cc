#include "cmd/scheduler/options/shadow.h"

#include "plugins/builtin.h"

namespace muster {

void MakeShadow(SchedulerConfig& config) {
  config.leader_election.enabled = false;
  const PluginInfo binder = DefaultBinderInfo();
  for (ProfileConfig& profile : config.profiles) {
    // Its Permit only reads the group object again to protect a bind, and the real scheduler would overtake
    // it.
    std::erase_if(profile.order.at(static_cast<size_t>(ExtensionPoint::kPermit)),
                  [&](size_t plugin) { return profile.plugins[plugin].name == "GangScheduling"; });
    profile.order.at(static_cast<size_t>(ExtensionPoint::kPreBind)).clear();
    profile.order.at(static_cast<size_t>(ExtensionPoint::kPostBind)).clear();
    profile.order.at(static_cast<size_t>(ExtensionPoint::kBind)) = {profile.plugins.size()};
    profile.plugins.push_back({.name = binder.name, .make = binder.configure(Field())});
  }
}

}  // namespace muster
