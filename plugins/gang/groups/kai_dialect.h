#pragma once

#include "plugins/gang/groups/group_dialect.h"

namespace muster::gang {

// KAI Scheduler's PodGroup (scheduling.run.ai). A pod's annotation names it, and a label a subgroup.
class KaiDialect final : public GroupDialect {
 public:
  KaiDialect(PluginHost& host, GroupUsers& users);

  const Symbol* LinkOf(const Pod& pod) const override {
    return LinkFrom(pod.annotations.Find(link_annotation_));
  }

 private:
  Verdict Divide(ParsedGang& parsed, const GroupObject& object, Group& group) const override;
  bool IsPreemptible(const Pod& /*pod*/, const GroupSpec& spec,
                     std::optional<int32_t> priority) const override {
    // Where the field is not set, KAI protects the groups of priority 100 and above.
    return spec.preemptible.value_or(priority.value_or(0) < 100);
  }

  Symbol link_annotation_{"pod-group-name"};
};

}  // namespace muster::gang
