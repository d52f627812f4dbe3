#pragma once

#include <optional>
#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "framework/plugin/accelerators.h"
#include "framework/victims/budgets.h"
#include "framework/victims/evictor.h"
#include "framework/victims/pod_removal.h"
#include "framework/victims/victim_policy.h"

namespace muster {

using VictimId = uint32_t;
using VictimIds = std::vector<VictimId>;
// An index into VictimPool::groups().
using VictimGroupId = int32_t;
inline constexpr VictimGroupId kNoGroup = -1;

// A pod that the preemptor may evict.
struct Victim {
  PodPtr pod;
  // The pod's node; nothing for a gang's member whose node is gone.
  std::optional<NodeId> node;
  // Whether the pod is on its way out already, so that evicting it does no harm.
  bool leaving = false;
  bool in_gang = false;
  bool essential = false;  // Its whole gang goes with it.
  int32_t priority = 0;
  bool is_node_agent = false;
  int64_t accelerators = 0;  // In thousandths of a device.
  // The seconds that the pod has run, times its accelerators if it has any.
  double work = 0;
  // The innermost group that its loss may bring down.
  VictimGroupId group = kNoGroup;
  // How many members rank after it. An elastic job does best without its last ones.
  int64_t seniority = 0;
  // The pod's PodDisruptionBudgets, as indexes into VictimPool::allowances().
  absl::InlinedVector<uint32_t, 2> budgets;
  // In a reclaim, what its queue loses; `priority` is then the level of that.
  Reclaim::Loss loss;
};

// One Group of a gang whose members need each other. It "falls" when it must be evicted whole.
struct VictimGroup {
  VictimGroupId parent = kNoGroup;
  VictimGroupId root = kNoGroup;
  // The outermost group that is sure to fall with this one.
  VictimGroupId falls_with = kNoGroup;
  Group::Disruption disruption{};
  bool optional = false;
  // Whether the group has its minimum now.
  bool met = false;
  // How many members, and optional subgroups, it can lose and still be met.
  int64_t spare_members = 0;
  int64_t spare_groups = 0;
  VictimIds members;
};

// The pods that one preemptor may evict from some nodes, and the rest of their gangs. Valid for one
// PostFilter.
class VictimPool {
 public:
  struct Sources {
    PluginHost& host;

    const Evictor& evictor;
    const Accelerators& accelerators;
  };

  VictimPool(const Sources& sources, const VictimPolicy& policy, const NodeSet& nodes);

  size_t size() const { return victims_.size(); }
  const Victim& operator[](VictimId id) const { return victims_[id]; }
  std::span<const VictimId> On(NodeId node) const { return by_node_[node]; }
  const std::vector<VictimGroup>& groups() const { return groups_; }
  // For each PodDisruptionBudget, how many pods it can lose.
  const std::vector<int64_t>& allowances() const { return allowances_; }
  // What each queue can give up; empty unless this is a reclaim.
  std::span<const Reclaim::Allowance> queue_allowances() const {
    return policy_.reclaim != nullptr ? policy_.reclaim->allowances() : std::span<const Reclaim::Allowance>();
  }
  int32_t lowest_priority() const { return lowest_priority_; }
  // Says why pods that the preemptor outranks were left out; kNo if none was.
  VictimPolicy::Answer obstacle() const { return obstacle_; }
  const Accelerators& accelerators() const { return sources_.accelerators; }

  // Returns those of `ids` that are on a node, in the same order.
  std::vector<RunningPod> RunningPodsOf(std::span<const VictimId> ids) const;

 private:
  bool Allows(const Pod& pod, const Unit* unit);
  VictimId Add(PodPtr pod, std::optional<NodeId> node, int32_t priority);
  VictimId AddMember(const Member& member, int32_t priority);
  void AddGang(const Unit& unit);
  void AddUndescribedGang(const Unit& unit);
  // Adds a gang all of whose placed members may be evicted.
  void AddWhole(const Gang& gang, const Unit& unit);
  // `ids` has the victim for each member that is one.
  void AddGroup(const Gang& gang, const Group& group, VictimGroupId parent,
                std::span<const std::optional<VictimId>> ids);

  const Sources& sources_;
  const VictimPolicy& policy_;
  std::vector<Victim> victims_;
  NodeColumn<absl::InlinedVector<VictimId, 8>> by_node_;
  std::vector<VictimGroup> groups_;
  absl::flat_hash_map<const Budgets::Budget*, uint32_t> budget_indexes_;
  std::vector<int64_t> allowances_;
  int32_t lowest_priority_ = INT32_MAX;
  VictimPolicy::Answer obstacle_ = VictimPolicy::Answer::kNo;
};

}  // namespace muster
