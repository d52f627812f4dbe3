#pragma once

#include <bit>
#include <optional>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "framework/plugin/accelerators.h"
#include "plugins/queues/accounts/pools.h"
#include "plugins/queues/accounts/queue_tree.h"

namespace muster::queues {

// In no order, and with no zeros.
using Amounts = absl::InlinedVector<ResourceAmount, 4>;

int64_t AmountIn(const Amounts& amounts, const Symbol& resource);
void AddAmount(Amounts& amounts, const Symbol& resource, int64_t amount);
void AddAmounts(Amounts& amounts, const Amounts& more);

// What a pod takes from its queue.
struct Demand {
  Amounts own;
  // The claims that other pods may use too, by id. Each counts once.
  std::vector<std::pair<Symbol, Amounts>> shared;
};

// Measures pods and the cluster in the resources that are counted: CPU, memory, accelerators, all that a
// queue names, and the nodes' first few extended resources.
class DemandMeter {
 public:
  DemandMeter(const ClusterState& cluster, const NodePools& pools, const QuotaInputs& inputs,
              const Accelerators& accelerators)
      : cluster_(cluster), pools_(pools), inputs_(inputs), accelerators_(accelerators) {}

  // Chooses the resources anew, and returns whether they differ from before.
  bool Reset(const QueueTree& tree);
  // Whether Reset would choose others: for this node, or as device classes serve other resources.
  bool IsOutdatedBy(const Node& node) const;
  bool are_classes_outdated() const;

  Demand Of(const Pod& pod, std::optional<NodeId> node = std::nullopt) const;
  // For a list of requests that is of no one pod.
  Amounts Of(const ResourceList& requests) const;

  bool IsServedByClass(const Symbol& resource) const { return aliases_.contains(resource); }
  // False if the pod's claims ask for accelerators, and the node has none.
  bool MayHaveDevicesFor(const Pod& pod, NodeId node) const;

  // Visits the dimensions that the resource counts in, on a node in these pools.
  template <typename Visit>
  void ForEachDimension(const Symbol& resource, PoolMask pools, Visit visit) const {
    visit(Dimension{resource});
    const auto counted = pools == 0 ? counted_.end() : counted_.find(resource);
    for (pools &= counted == counted_.end() ? 0 : counted->second; pools != 0; pools &= pools - 1)
      visit(Dimension{resource, std::countr_zero(pools)});
  }

  // Returns what the nodes that take pods offer, and what pods still use of the others.
  Capacities MeasureCluster() const;

 private:
  void Add(Amounts& amounts, const Symbol& resource, int64_t amount) const;
  void AddDevices(const QuotaInputs::Devices& devices, Amounts& amounts) const;
  void MeasureDevices(Capacities& capacities) const;
  void AddCapacity(Capacities& capacities, const Symbol& resource, PoolMask pools, int64_t amount) const;

  const ClusterState& cluster_;
  const NodePools& pools_;
  const QuotaInputs& inputs_;
  const Accelerators& accelerators_;
  absl::flat_hash_map<Symbol, PoolMask> counted_;  // With the pools for which some queue names each.
  size_t of_nodes_ = 0;
  // An extended resource and the device class that serves it count as each other, in both directions.
  absl::flat_hash_map<Symbol, Symbol> aliases_;
  std::vector<std::pair<Symbol, Symbol>> served_;
};

// Whether a node is one that pods can be placed on.
bool TakesPods(const Node& node);

}  // namespace muster::queues
