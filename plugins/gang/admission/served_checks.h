#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "framework/cluster/partial_mirror.h"
#include "plugins/gang/owners/kueue_workloads.h"
#include "proto/kinds/owners.pb.h"

namespace muster::gang {

// Watches Kueue's AdmissionChecks, and marks those that Muster serves as active.
class ServedChecks {
 public:
  // Construct it along with the plugin. `on_change` is called when other checks are served than before.
  ServedChecks(PluginHost& host, std::function<void()> on_change);

  void AddController(const std::string& name) { controllers_.insert(name); }
  // Call this once this replica leads.
  void ActivateAll();

  bool IsServed(const KueueCheck& check) const { return names_.contains(check.name); }
  // Returns the Workload's entries for the checks that are served.
  std::vector<const KueueCheck*> Of(const KueueWorkload& workload) const;

 private:
  void OnEvent(const WatchEvent& event);
  void Activate(const std::string& name);

  PluginHost& host_;
  std::function<void()> on_change_;
  std::set<std::string> controllers_;
  std::set<std::string> names_;
  PartialMirror<k8s::KueueAdmissionCheck, k8s::KueueAdmissionCheck> checks_;
  VersionSwitch versions_;
};

}  // namespace muster::gang
