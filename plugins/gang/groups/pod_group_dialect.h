#pragma once

#include "plugins/gang/groups/group_dialect.h"
#include "plugins/gang/groups/group_trees.h"

namespace muster::gang {

// Upstream's Workload API from Kubernetes 1.36: spec.schedulingGroup names a PodGroup. The PodGroups in a
// tree of CompositePodGroups are one gang.
class PodGroupDialect final : public GroupDialect {
 public:
  PodGroupDialect(PluginHost& host, GroupUsers& users);

  const Symbol* LinkOf(const Pod& pod) const override { return LinkFrom(&pod.spec.pod_group); }
  void AddObjects(const std::string& ns, const std::string& link, std::vector<GroupRef>& objects) override;
  std::string KeyOf(const Pod& pod) const override;
  void Report(const Unit& unit, const Pod& sample, const Verdict& outcome) override;
  // `listener` is told of each call of PluginHost::Regroup.
  void OnRegroup(std::function<void(const std::string&)> listener) {
    on_regroup_.push_back(std::move(listener));
  }

 private:
  Verdict FindRoot(const Unit& unit, const Pod& pod, GroupPtr& root) const override;
  Verdict Divide(ParsedGang& parsed, const GroupObject& object, Group& group) const override;
  void OnChange(const GroupPtr& before, const GroupPtr& after) override { Regroup(store(), before, after); }

  // `root` is empty for a leaf that is in no tree.
  std::string UnitKey(std::string_view ns, std::string_view leaf, std::string_view root) const;
  void Regroup(const GroupStore& changed, const GroupPtr& before, const GroupPtr& after);

  GroupStore composites_;
  GroupTrees trees_{store(), composites_};
  std::vector<std::function<void(const std::string&)>> on_regroup_;
};

}  // namespace muster::gang
