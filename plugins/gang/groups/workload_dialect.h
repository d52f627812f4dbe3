#pragma once

#include "plugins/gang/groups/group_dialect.h"

namespace muster::gang {

// Upstream's Workload API in Kubernetes 1.35: spec.workloadRef names a Workload, one of its pod groups, and a
// replica of that. It has no status.
class WorkloadDialect final : public GroupDialect {
 public:
  WorkloadDialect(PluginHost& host, GroupUsers& users);

  const Symbol* LinkOf(const Pod& pod) const override { return LinkFrom(&pod.spec.workload_ref.name); }
  std::string KeyOf(const Pod& pod) const override;
  Strength StrengthOf(const Pod& pod) const override;
  Verdict ReadPromise(const ParsedGang& parsed, std::span<const Pod* const> pods,
                      Promise& promise) const override;
};

}  // namespace muster::gang
