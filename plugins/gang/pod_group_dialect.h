#pragma once

#include "framework/cluster/mirror.h"
#include "framework/plugin/host.h"
#include "plugins/gang/dialect.h"

namespace muster {

// Upstream's Workload API: spec.schedulingGroup names a PodGroup of scheduling.k8s.io/v1beta1.
class PodGroupDialect final : public Dialect {
 public:
  struct Group {
    std::string ns;
    std::string name;
    std::string uid;
    std::string resource_version;
    int64_t generation = 0;
    // 0 for the basic policy.
    int64_t min_count = 0;
    Symbol topology_key;
    // Why its pods cannot be scheduled, if so.
    std::string problem;
    Condition scheduled;
  };

  explicit PodGroupDialect(PluginHost& host);

  std::string KeyOf(const Pod& pod) const override;
  Verdict ReadSize(Reading& reading) const override;
  Verdict ReadCloseness(Reading& reading) const override;
  void Report(const Unit& unit, const Pod& sample, const Verdict& outcome) override;

 private:
  using GroupPtr = Mirror<Group>::Ptr;

  Verdict Find(const Pod& member, GroupPtr& group) const;
  void OnEvent(const WatchEvent& event);
  void OnChange(const GroupPtr& before, const GroupPtr& after);
  std::optional<std::string> MakePatch(const Group& reported, const Condition& wanted) const;

  PluginHost& host_;
  Mirror<Group> groups_;
};

}  // namespace muster
